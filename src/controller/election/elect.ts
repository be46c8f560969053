import { KubewireError, typeName } from "kubewire/runtime";
import type { Client } from "../../client/client.js";
import { isTransient } from "../../client/errors.js";
import { linkedController } from "../../core/async/abort.js";
import { callSafely, checkKeys } from "../../core/input/options.js";
import { sleep, startTimer } from "../../core/async/timing.js";
import { isAbortOf } from "../../informer/reconcile/aborts.js";
import { checkedOnRead, untilAborted } from "../signals.js";
import { createLock, type Lock, type Term } from "./lock.js";
import { leaseOptionNames, leaseSettings, type LeaseOptions } from "./settings.js";

/** The options of `electLeader`. */
export interface ElectionOptions extends LeaseOptions {
  /** Aborting ends the wait, or asks the leading function to return. */
  signal?: AbortSignal | undefined;
  /** Called when another candidate is first seen to hold the Lease. */
  onOtherLeader?(identity: string): void;
  /** Gets failed requests that the election outlives. By default they are printed. */
  onError?(error: unknown): void;
}

/** The Lease was not renewed in time, or someone else has it. */
export class LeadershipLostError extends KubewireError {
  override name = "LeadershipLostError";
}

/** How a lock is won and kept. */
export interface HoldOptions extends Pick<ElectionOptions, "signal" | "onOtherLeader"> {
  /** Names the Lease in errors. */
  label: string;
  /** The time between renewals. */
  retryMs: number;
  /** The time between attempts to take the lock; by default `retryMs`. */
  campaignMs?: number;
  onError(error: unknown): void;
}

interface Election extends HoldOptions {
  lock: Lock;
}

/** Ends early, and quietly, on the signal. */
const sleepUntil = (time: number, signal: AbortSignal | undefined): Promise<void> =>
  sleep(Math.max(0, Math.ceil(time - performance.now())), signal).catch(() => {});

/** Gives undefined if the signal aborts first. */
async function campaign(election: Election): Promise<Term | undefined> {
  const { lock, retryMs, campaignMs = retryMs, signal, onError, onOtherLeader } = election;
  let leader: string | undefined;
  for (let attempt = 1; !signal?.aborted; attempt++) {
    // The jitter only shortens the wait, so that a released Lease is taken within `campaignMs`.
    let nextAt = performance.now() + campaignMs * (0.8 + 0.2 * Math.random());
    try {
      const outcome = await lock.acquire(signal);
      if ("freeAt" in outcome) {
        const { holder, freeAt } = outcome;
        if (holder && holder !== leader) callSafely(() => onOtherLeader?.((leader = holder)));
        nextAt = Math.min(nextAt, freeAt);
      } else if (performance.now() < outcome.deadline && !signal?.aborted) return outcome;
    } catch (error) {
      if (signal?.aborted) break;
      // A refusal at the start is a mistake in the set-up. Later it may come from a server that is restarting.
      if (attempt === 1 && !isTransient(error)) throw error;
      onError(error);
    }
    await sleepUntil(nextAt, signal);
  }
  return undefined;
}

/** Runs the function while renewing the Lease. Throws a `LeadershipLostError`, or else what the function threw. */
async function hold(election: Election, term: Term, lead: (signal: AbortSignal) => unknown): Promise<void> {
  const { lock, label, retryMs, onError } = election;
  const leading = linkedController(election.signal);
  const renewing = new AbortController();
  let loss: LeadershipLostError | undefined;
  let lastFailure: ErrorOptions | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;

  function lose(why: string): void {
    if (renewing.signal.aborted) return;
    loss = new LeadershipLostError(`lost the Lease ${label}: ${why}`, lastFailure);
    for (const controller of [renewing, leading]) controller.abort(loss);
  }
  const expire = (): void => lose("it was not renewed in time");
  function checkClock(): void {
    if (performance.now() >= term.deadline) expire();
  }
  function extend(next: Term): void {
    [term, lastFailure] = [next, undefined];
    clearTimeout(timer);
    timer = startTimer(term.deadline - performance.now(), expire);
  }

  async function keepRenewing(): Promise<void> {
    for (let triedAt = performance.now(); ;) {
      // The deadline can be nearer than `renewDeadlineMs`, and a renewal must still come before it.
      const halfway = Math.max((triedAt + term.deadline) / 2, triedAt + retryMs / 4);
      await sleepUntil(Math.min(triedAt + retryMs, halfway), renewing.signal);
      checkClock();
      if (renewing.signal.aborted) return;
      triedAt = performance.now();
      try {
        const next = await lock.renew(renewing.signal);
        checkClock();
        if (!next) lose("someone else has it");
        else if (!renewing.signal.aborted) extend(next);
      } catch (error) {
        if (renewing.signal.aborted) return;
        lastFailure = { cause: error };
        onError(error);
      }
    }
  }

  extend(term);
  void keepRenewing();
  const signal = checkedOnRead(leading.signal, checkClock);
  const returned = new AbortController();
  const work = (async () => lead(signal))().finally(() => returned.abort());
  // A function that ignores the loss must not keep the caller from ending the process before another leader starts.
  const overdue = untilAborted(renewing.signal).then(() =>
    sleepUntil((term.deadline + term.expiresAt) / 2, returned.signal),
  );
  const failure = await Promise.race([work, overdue]).then(
    () => undefined,
    (error: unknown) => (isAbortOf(signal, error) ? undefined : { error }),
  );
  checkClock();
  clearTimeout(timer);
  for (const controller of [renewing, leading]) controller.abort(new KubewireError("leadership has ended"));
  if (loss) throw loss;
  if (failure) throw failure.error;
}

/** What `electLeader` does, for any lock. */
export async function holdLock(
  lock: Lock,
  options: HoldOptions,
  lead: (signal: AbortSignal) => unknown,
): Promise<void> {
  const election = { ...options, lock };
  const term = await campaign(election);
  try {
    if (term) await hold(election, term, lead);
  } catch (error) {
    if (!(error instanceof LeadershipLostError)) await lock.release().catch(options.onError);
    throw error;
  }
  // Even without a term: the signal may have cut off a write that succeeded.
  await lock.release().catch(options.onError);
}

/**
 * Waits for the Lease, calls `lead` once, and releases the Lease when `lead` has returned. The Lease can be shared with
 * client-go.
 *
 * The function's signal aborts when `options.signal` does, or when the Lease is lost. Reading `signal.aborted` checks
 * the clock, so it is right even just after SIGSTOP or a blocked event loop.
 *
 * If the Lease is lost, this rejects with a `LeadershipLostError`. It does so before anyone else can lead, even if
 * `lead` has not returned. It also rejects if the first attempt is refused, such as with 403.
 *
 * @example
 * await electLeader(client, { name: "reporter" }, (signal) => reportUntilAborted(signal));
 */
export async function electLeader(
  client: Client,
  options: ElectionOptions,
  lead: (signal: AbortSignal) => unknown,
): Promise<void> {
  if (typeof lead !== "function") throw new KubewireError(`electLeader needs a function, got ${typeName(lead)}`);
  checkKeys("the options of electLeader", options, [...leaseOptionNames, "signal", "onOtherLeader", "onError"]);
  const settings = leaseSettings(options, client.namespace);
  const label = `${settings.namespace}/${settings.name}`;
  const printError = (error: unknown): void =>
    console.error(`kubewire: a request for the Lease ${label} failed: ${(error as Error).message}`);
  const { signal, onError = printError } = options;
  const report = (error: unknown): void => callSafely(() => onError(error));
  const { onOtherLeader } = options;
  const holding = {
    label,
    retryMs: settings.retryMs,
    signal,
    onError: report,
    ...(onOtherLeader && { onOtherLeader }),
  };
  await holdLock(createLock(client, settings), holding, lead);
}
