import { linkedController, unlessAborted } from "./abort.js";
import { checkDuration } from "../input/options.js";

/** `setTimeout` fires at once when given more than it can count. */
export const startTimer = (ms: number, expire: () => void): ReturnType<typeof setTimeout> =>
  setTimeout(expire, Math.min(ms, 2 ** 31 - 1));

export async function sleep(ms: number, ...signals: (AbortSignal | undefined)[]): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    await unlessAborted(new Promise<void>((resolve) => (timer = startTimer(ms, resolve))), ...signals);
  } finally {
    clearTimeout(timer);
  }
}

/** Doubles with each attempt from 1, up to 30 seconds. Jitter keeps clients from retrying at the same moment. */
export function backoffMs(attempt: number, firstMs = 200): number {
  return Math.round(Math.min(firstMs * 2 ** (attempt - 1), 30_000) * (0.6 + 0.4 * Math.random()));
}

/** A token that expires on the way to the server is as bad as an expired one. */
export const expiryMarginMs = 10_000;

/** `Retry-After` is a number of seconds or a date. */
export function retryAfterSeconds(header: string | null): number | undefined {
  const seconds = /^\d+$/.test(header ?? "") ? Number(header) : (Date.parse(header ?? "") - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(seconds, 0);
}

/** Runs `work` with a signal that follows `signal`, and that aborts with `timeoutError()` after `ms`. 0 is no limit. */
export async function withDeadline<T>(
  ms: number,
  timeoutError: () => Error,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  checkDuration("timeoutMs", ms);
  const controller = linkedController(signal);
  const timer = startTimer(ms || Infinity, () => controller.abort(timeoutError()));
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    controller.abort();
  }
}
