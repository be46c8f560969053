// Import this first in a test file to make every backoff ten times shorter. Other timers keep their length.
import { vi } from "vitest";

vi.mock("../../src/core/async/timing.js", async (importOriginal) => {
  const timing = await importOriginal<typeof import("../../src/core/async/timing.js")>();
  const backoffMs: typeof timing.backoffMs = (...args) => Math.ceil(timing.backoffMs(...args) / 10);
  return { ...timing, backoffMs };
});
