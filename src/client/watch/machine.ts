// What to do after each attempt to list or to watch. It has no I/O and no clock of its own. The rules follow
// `Reflector.ListAndWatchWithContext` in client-go's tools/cache/reflector.go.
import { DecodeError } from "kubewire/runtime";
import { ConfigError } from "../../core/input/urls.js";
import { ApiError, ConnectionError, errorFromStatus, isExpired, isTooManyRequests, isTransient } from "../errors.js";

export interface Policy {
  /** The step that reads all objects again after changes were missed. Without it, missing changes ends the watch. */
  restart?: "bulk" | "stream" | "list" | undefined;
  /** How long refusals such as 403 are retried, once a watch has been accepted. */
  graceMs: number;
  /** The longest that the server is asked to keep a connection. */
  renewSeconds: number;
  /** Names the watch in errors. */
  label: string;
}

export type Step =
  /** Lists in very large pages, and reads each while it arrives. If that fails, `stream` follows. */
  | { name: "bulk" }
  /** Reads the existing objects, and then the changes, over one connection. If that fails, `list` follows. */
  | { name: "stream" }
  /** Lists in pages of the usual size, and retries each. */
  | { name: "list" }
  | { name: "watch"; version: string };

export interface State {
  step: Step;
  /** How many attempts in a row have failed. */
  failures: number;
  /** The failures in which the server accepted the watch and closed it at once. */
  emptyConnections: number;
  /** How many times in a row all objects had to be read again, without a healthy watch in between. */
  restarts: number;
  hasConnected: boolean;
  /** Shorter than the policy's while a load balancer cuts silent connections. */
  renewSeconds?: number | undefined;
  /** A connection was lost, so the server may since have been restored to a time before the version. */
  mayBeAhead?: boolean;
  /** When the server first accepted a watch on what was last listed. */
  followingSince?: number | undefined;
  /** When the current run of refusals, such as 403, began. */
  refusedSince?: number | undefined;
}

/** How an attempt ended. Times are on a monotonic clock, in milliseconds. */
export interface Outcome {
  now: number;
  /** Where a watch would go on; undefined until the existing objects are all in. */
  version?: string | undefined;
  connectedAt?: number | undefined;
  hasEvents?: boolean;
  /** The server has confirmed that it has reached the version. */
  isChecked?: boolean;
  /** When the connection last carried anything. */
  heardAt?: number | undefined;
  error?: Error | undefined;
}

export interface Wait {
  error: Error;
  /** Sets the length of the wait. */
  attempt: number;
  /** Happens in the normal run of things, and is not worth a line in a log. */
  isRoutine: boolean;
}

export type Transition = { state: State; wait?: Wait } | { end: unknown };

/** A connection that ends sooner than this, with nothing new, has failed. */
const shortestUsefulMs = 900;

/** After this many server faults or empty connections in a row, the version itself is suspect. */
const maxFailuresAtOneVersion = 5;

/** A connection that breaks after a silence this long was most likely cut for being idle. */
const shortestIdleMs = 2000;

/** A watch that lasted this long resets the count of restarts. */
const healthyMs = 10_000;

export const initialState = (step: Step): State => ({
  step,
  failures: 0,
  emptyConnections: 0,
  restarts: 0,
  hasConnected: false,
});

const isRequestFailure = (error: unknown): boolean =>
  [ApiError, ConnectionError, ConfigError, DecodeError].some((type) => error instanceof type);

/** After a restore from backup, the server has not reached the version yet. */
export const isVersionTooLarge = (error: unknown): boolean =>
  error instanceof ApiError &&
  (error.status.details?.causes?.some(({ reason }) => reason === "ResourceVersionTooLarge") ?? false);

/** Whether a retry may help. A source of credentials that worked before may work again. */
const mayRecover = (error: unknown, { hasConnected }: State): boolean =>
  isTransient(error) || (hasConnected && error instanceof ConfigError);

const expired = (message: string, { label }: Policy): ApiError =>
  errorFromStatus({ status: "Failure", code: 410, reason: "Expired", message }, label);

function startOver(state: State, error: Error, now: number, { restart, graceMs }: Policy): Transition {
  if (!restart) return { end: error };
  // A server that is starting refuses everyone until it has read its roles.
  const refusedSince = isExpired(error) || mayRecover(error, state) ? undefined : (state.refusedSince ?? now);
  if (refusedSince !== undefined && (!state.hasConnected || now - refusedSince >= graceMs)) return { end: error };
  const restarts = now - (state.followingSince ?? now) >= healthyMs ? 1 : state.restarts + 1;
  return {
    state: { ...initialState({ name: restart }), hasConnected: state.hasConnected, restarts, refusedSince },
    wait: { error, attempt: restarts, isRoutine: isExpired(error) && restarts === 1 },
  };
}

function repeat(state: State, error: Error | undefined, now: number, policy: Policy): Transition {
  const failures = state.failures + 1;
  const emptyConnections = state.emptyConnections + (error ? 0 : 1);
  if (emptyConnections >= maxFailuresAtOneVersion) {
    return startOver(state, expired("the server keeps closing the watch", policy), now, policy);
  }
  if (isVersionTooLarge(error))
    return startOver(state, expired("the server has gone back to an earlier state", policy), now, policy);
  if (error instanceof ApiError && error.code !== 429 && policy.restart && failures >= maxFailuresAtOneVersion) {
    return startOver(state, error, now, policy);
  }
  error ??= new ConnectionError(`the server closed the connection at once (${policy.label})`);
  // One 429 is how the server says that it is still filling its cache of a new kind.
  const isRoutine = failures === 1 && isTooManyRequests(error);
  return { state: { ...state, failures, emptyConnections }, wait: { error, attempt: failures, isRoutine } };
}

/** Tries the next way to read all objects, after a bulk list or a streaming list has failed. */
function fallBack(state: State, { now, error }: Outcome, policy: Policy): Transition {
  // Another way would fare no better against a server that is busy or down.
  if (isTooManyRequests(error) || (error as ConnectionError | undefined)?.code === "ECONNREFUSED")
    return repeat(state, error, now, policy);
  return { state: { ...state, step: { name: state.step.name === "bulk" ? "stream" : "list" } } };
}

/** The streaming list that a watch asked for stopped before its end, where it cannot be resumed. */
function afterBrokenStream(state: State, { hasEvents, now, error }: Outcome, policy: Policy): Transition {
  // 500 is how a server says that it cannot stream lists.
  if (error && (!mayRecover(error, state) || (error as ApiError).code === 500)) return { end: error };
  return hasEvents
    ? { end: expired("the streaming list was cut off before its end", policy) }
    : repeat(state, error, now, policy);
}

export function transition(before: State, outcome: Outcome, policy: Policy): Transition {
  const { step } = before;
  const { now, version, connectedAt, error } = outcome;
  if (error !== undefined && !isRequestFailure(error)) return { end: error };
  if (version === undefined) {
    if (step.name === "list") return startOver(before, error!, now, policy);
    if (policy.restart) return fallBack(before, outcome, policy);
    const hasConnected = before.hasConnected || connectedAt !== undefined;
    return afterBrokenStream({ ...before, hasConnected }, outcome, policy);
  }
  if (step.name === "bulk" || step.name === "list")
    return { state: { ...before, step: { name: "watch", version }, failures: 0, emptyConnections: 0 } };
  const lastedMs = now - (connectedAt ?? now);
  const hasMoved = step.name === "stream" || version !== step.version;
  const wasUseful = hasMoved || lastedMs >= shortestUsefulMs;
  const askedSeconds = before.renewSeconds ?? policy.renewSeconds;
  const code = error instanceof ConnectionError ? error.code : undefined;
  // The server was not asked to renew a streaming list's connection, so its silence is no fault.
  const isOnTime = step.name === "stream" ? code === "ETIMEDOUT" : !error && lastedMs >= askedSeconds * 900;
  const silentMs = now - (outcome.heardAt ?? now);
  const wasCutIdle =
    !isOnTime && (!error || (error instanceof ConnectionError && code !== "ETIMEDOUT")) && silentMs >= shortestIdleMs;
  const state: State = {
    ...before,
    step: { name: "watch", version },
    mayBeAhead: !isOnTime || (before.mayBeAhead && !hasMoved && !outcome.isChecked),
    // The server sends a bookmark before each renewal, so renewing within the idle limit keeps the version fresh.
    renewSeconds: wasCutIdle
      ? Math.floor(silentMs * 0.0007)
      : Math.min(askedSeconds * (isOnTime ? 2 : 1), policy.renewSeconds),
    ...(wasUseful && { failures: 0, emptyConnections: 0 }),
    ...(connectedAt !== undefined && {
      hasConnected: true,
      followingSince: before.followingSince ?? connectedAt,
      refusedSince: undefined,
    }),
  };
  if (error && !mayRecover(error, state)) return startOver(state, error, now, policy);
  // Without a version, a new connection would not tell what was deleted meanwhile.
  if (!version && connectedAt !== undefined)
    return startOver(state, expired("the API gives no version to resume from", policy), now, policy);
  return wasUseful && (!error || isOnTime || wasCutIdle) ? { state } : repeat(state, error, now, policy);
}
