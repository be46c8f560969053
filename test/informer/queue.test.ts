import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { createWorkQueue } from "kubewire/informer";
import { afterEach, beforeEach, expect, test, vi } from "vitest";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());
const wait = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

test("merges duplicates, keeps the order, and runs a key again that was added while it ran", async () => {
  const calls: string[] = [];
  const queue = createWorkQueue((key) => wait(10 * calls.push(key)));
  for (const key of "abab") queue.add(key);
  expect(queue.size).toBe(2);
  await vi.advanceTimersByTimeAsync(5);
  for (const key of "aabc") queue.add(key);
  await vi.runAllTimersAsync();
  expect(calls.join("")).toBe("abca");
});

test("never runs a key twice at once, exceeds its concurrency or misses an addition", async () => {
  const step = fc.record({
    key: fc.constantFrom(..."abcde"),
    gapMs: fc.nat(6),
    takesMs: fc.nat(12),
    fails: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(
      fc.array(step, { maxLength: 40, size: "max" }),
      fc.integer({ min: 1, max: 4 }),
      async (steps, concurrency) => {
        const [running, unseen, faults, script] = [new Set<string>(), new Set<string>(), [] as string[], [...steps]];
        const reconcile = async (key: string) => {
          if (running.has(key) || running.add(key).size > concurrency) faults.push(key);
          unseen.delete(key);
          const { takesMs = 0, fails } = script.pop() ?? {};
          await wait(takesMs);
          running.delete(key);
          if (fails) throw unseen.add(key);
        };
        const queue = createWorkQueue(reconcile, { concurrency, onError() {} });
        for (const { key, gapMs } of steps) {
          unseen.add(key);
          queue.add(key);
          await vi.advanceTimersByTimeAsync(gapMs);
        }
        await vi.runAllTimersAsync();
        expect([faults, [...unseen], queue.size]).toEqual([[], [], 0]);
      },
    ),
    { seed: 1, numRuns: 100 },
  );
});

test("works on as many keys as it may", async () => {
  const reconcile = vi.fn(() => wait(10));
  const queue = createWorkQueue(reconcile, { concurrency: 3 });
  for (const key of "abcde") queue.add(key);
  await vi.advanceTimersByTimeAsync(5);
  expect([reconcile.mock.calls.length, queue.size]).toEqual([3, 2]);
});

test("backs off for each failure in a row, and starts over after a success", async () => {
  const calls: number[][] = [];
  const start = Date.now();
  const onError = vi.fn();
  const queue = createWorkQueue(
    (_, { attempt }) => {
      if (calls.push([attempt, Date.now() - start]) % 3) throw new Error("no");
    },
    { onError, backoffMs: (attempt) => attempt * 100 },
  );
  for (let round = 0; round < 2; round++) {
    queue.add("a");
    await vi.runAllTimersAsync();
  }
  expect(calls.join(" ")).toBe("1,0 2,100 3,300 1,300 2,400 3,600");
  expect(onError).toHaveBeenLastCalledWith(new Error("no"), "a", 2);
});

test("by default, retries for good with at most 30 seconds between, even if onError throws", async () => {
  const printed = vi.spyOn(console, "error").mockImplementation(() => {});
  const times: number[] = [];
  const queue = createWorkQueue(() => Promise.reject(times.push(Date.now())), { onError: () => JSON.parse("{") });
  queue.add("a");
  await vi.advanceTimersByTimeAsync(600_000);
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  expect(gaps[0]).toBeLessThanOrEqual(50);
  expect(gaps.slice(10).length).toBeGreaterThan(10);
  expect(gaps.slice(10).filter((gap) => gap < 15_000 || gap > 30_000)).toEqual([]);
  expect(printed).toHaveBeenCalledTimes(times.length);
  printed.mockRestore();
});

test("of several delays the earliest counts", async () => {
  const start = Date.now();
  const times: number[] = [];
  const queue = createWorkQueue(() => times.push(Date.now() - start));
  for (const delay of [300, 100, 200]) queue.addAfter("a", delay);
  await vi.runAllTimersAsync();
  expect(times).toEqual([100]);
});

test.each(["stop", "abort"])("%s drops what waits, aborts what runs, and leaves no timer", async (how) => {
  const [controller, log, onError] = [new AbortController(), [] as string[], vi.fn()];
  const queue = createWorkQueue(
    async (key, { signal }) => {
      queue.add(key);
      await sleep(1e6, undefined, { signal }).finally(() => log.push(`ended ${key}`));
    },
    { signal: controller.signal, onError },
  );
  for (const key of "ab") queue.add(key);
  queue.addAfter("c", 50);
  await vi.advanceTimersByTimeAsync(1);
  if (how === "abort") controller.abort();
  else await queue.stop().then(() => expect(log).toEqual(["ended a"]));
  await vi.waitFor(() => expect(log).toEqual(["ended a"]));
  queue.add("d");
  expect([queue.size, vi.getTimerCount(), onError.mock.calls]).toEqual([0, 0, []]);
});

test("a reconcile that always adds its own key lets timers run", async () => {
  vi.useRealTimers();
  let [calls, callsAtTimer] = [0, Infinity];
  const queue = createWorkQueue((key) => ++calls < 10_000 && queue.add(key));
  queue.add("a");
  await wait(0).then(() => (callsAtTimer = calls));
  await queue.stop();
  expect(callsAtTimer).toBeLessThan(10_000);
});

test("refuses bad input", () => {
  expect(() => createWorkQueue(() => {}, { concurrency: 0 })).toThrow("concurrency must be");
  const queue = createWorkQueue(() => {});
  expect(() => queue.add({} as any)).toThrow("a key must be a string");
  expect(() => queue.addAfter("a", NaN)).toThrow("a delay must be 0 or more");
});

test.each([
  ["many keys", 50_000, () => []],
  ["two keys that add each other", 2, (key: string) => [`${1 - +key}`]],
])("reconciles without I/O let timers run: %s", async (_, count, next) => {
  vi.useRealTimers();
  let calls = 0;
  const queue = createWorkQueue((key) => {
    calls++;
    for (const until = performance.now() + 0.02; performance.now() < until;);
    if (calls < 50_000) next(key).forEach(queue.add);
  });
  for (let key = 0; key < count; key++) queue.add(`${key}`);
  await new Promise((resolve) => setTimeout(resolve, 1));
  await queue.stop();
  expect(calls).toBeGreaterThan(0);
  expect(calls).toBeLessThan(5000);
});

test("reconciles can stop their own queue", async () => {
  vi.useRealTimers();
  const returned: string[] = [];
  const queue = createWorkQueue(
    async (key) => {
      await new Promise((resolve) => setTimeout(resolve, 20));
      await queue.stop();
      returned.push(key);
    },
    { concurrency: 2 },
  );
  for (const key of "abc") queue.add(key);
  await expect.poll(() => returned).toEqual(["a", "b"]);
});
