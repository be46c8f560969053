// Import this before the client, and its retries wait a fiftieth as long.
import { vi } from "vitest";

vi.mock("../../src/core/async/timing.js", async (importOriginal) => {
  const timing = await importOriginal<typeof import("../../src/core/async/timing.js")>();
  return { ...timing, backoffMs: (attempt: number, firstMs?: number) => timing.backoffMs(attempt, firstMs) / 50 };
});
