import { backoffMs, sleep } from "./timing.js";

export interface RetryOptions {
  /** The most times that the work runs. */
  attempts: number;
  /** The wait after the first failure. It doubles with each further one. */
  firstDelayMs: number;
  /** Whether another attempt may succeed after this error. */
  shouldRetry(error: unknown): boolean;
  /** Aborting any of these ends a wait, and throws the signal's reason. */
  signals?: (AbortSignal | undefined)[];
}

/** Runs `work` until it succeeds, with exponential backoff. Throws the last attempt's error. */
export async function retry<T>(work: () => T | Promise<T>, options: RetryOptions): Promise<T> {
  const { attempts, firstDelayMs, shouldRetry, signals = [] } = options;
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt >= attempts || !shouldRetry(error)) throw error;
    }
    await sleep(backoffMs(attempt, firstDelayMs), ...signals);
  }
}

export interface PollOptions {
  intervalMs: number;
  /** By default there is no limit. */
  timeoutMs?: number;
}

/** Calls `isDone` at once and then after each interval. Gives true when it does, or false when the time is up. */
export async function pollUntil(
  isDone: () => boolean | Promise<boolean>,
  { intervalMs, timeoutMs = Infinity }: PollOptions,
): Promise<boolean> {
  const deadline = performance.now() + timeoutMs;
  while (!(await isDone())) {
    if (performance.now() >= deadline) return false;
    await sleep(intervalMs);
  }
  return true;
}
