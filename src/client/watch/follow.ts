// Lists and watches a collection: makes each request that machine.ts asks for, and reports the outcome back to it.
import { DecodeError, isRecord, type Fields } from "kubewire/runtime";
import type { StoredObject } from "../../core/objects/object-types.js";
import { checkCount } from "../../core/input/options.js";
import { selectorQuery } from "../../core/objects/selectors.js";
import { sleep } from "../../core/async/timing.js";
import { createWatchDecoder, type WatchEvent } from "../../core/streams/watch-stream.js";
import { delayAfter, errorFromStatus, isTransient } from "../errors.js";
import type { BookmarkEvent, ChangeEvent, Progress } from "../resources/handle-types.js";
import type { Target } from "../resources/target.js";
import { isProtobuf } from "../transport/replies.js";
import { collectionPath } from "../transport/request.js";
import type { OpenReply } from "../transport/session.js";
import { readWithin, silenceLimit, type Attempt, type FollowOptions } from "./attempt.js";
import { bulkList, pagedList } from "./lists.js";
import { initialState, isVersionTooLarge, transition, type Outcome, type State } from "./machine.js";

export type Event = ChangeEvent<StoredObject> | BookmarkEvent;

/** A streaming list cannot resume, so its connection is given time to finish. */
const streamingList = { sendInitialEvents: true, resourceVersionMatch: "NotOlderThan", timeoutSeconds: 1800 };

/** Short enough that a connection is never silent for 30 seconds, which is a common load balancer's idle limit. */
const defaultRenewSeconds = (): number => 20 + Math.floor(Math.random() * 6);

/** How long a resumed watch may be silent before its version is checked. */
const versionCheckDelayMs = 1000;

/** Whether an event is the bookmark that ends the existing objects of a streaming list. */
export function isInitialEventsEnd({ type, object }: Event): boolean {
  return type === "BOOKMARK" && object.metadata.annotations?.["k8s.io/initial-events-end"] === "true";
}

/** Moves a chunk's events into `events` one by one, so that those before an error are not lost. */
function decodeInto(events: Event[], decoded: Iterable<WatchEvent<object>>, label: string): Error | undefined {
  try {
    for (const event of decoded) {
      if (event.type === "ERROR") return errorFromStatus(event.object, label);
      if (!isRecord((event.object as Fields)["metadata"]))
        return new DecodeError(`an event's object has no metadata (${label})`);
      events.push(event as Event);
    }
  } catch (error) {
    return error as Error;
  }
  return undefined;
}

/**
 * A watch from a version that the server has not reached gets 200 and then silence, so a list of one item checks
 * the version, and the watch is closed if it is ahead. The list is retried after transient errors. Any other error leaves
 * the watch alone.
 */
async function closeIfAhead(
  target: Target,
  { fieldSelector }: FollowOptions,
  resourceVersion: string,
  reply: OpenReply,
  signal: AbortSignal,
): Promise<void> {
  const path = collectionPath(target.resource, target.namespace);
  const query = {
    ...selectorQuery({ fieldSelector }),
    limit: 1,
    resourceVersion,
    resourceVersionMatch: "NotOlderThan",
  };
  for (let delayMs = versionCheckDelayMs, attempt = 1; !signal.aborted; attempt++) {
    try {
      await sleep(delayMs, signal);
      return (
        await target.session.open({ method: "GET", path, query, accept: target.view.acceptList }, { signal }, 0)
      ).close();
    } catch (error) {
      if (isVersionTooLarge(error)) return reply.close(error as Error);
      if (!isTransient(error)) return;
      delayMs = delayAfter(error, attempt);
    }
  }
}

/** One connection: a watch, or a streaming list. */
async function* connect(target: Target, options: FollowOptions, state: State & { renewSeconds: number }): Attempt {
  const { step, renewSeconds } = state;
  const version = step.name === "watch" ? step.version : undefined;
  const { session, view } = target;
  const { signal, timeoutMs, resourceVersion } = options;
  const path = collectionPath(target.resource, target.namespace);
  const label = `watch ${path}`;
  const silentSeconds = silenceLimit(renewSeconds);
  const start = version === undefined ? streamingList : { resourceVersion: version, timeoutSeconds: renewSeconds };
  const query = { ...selectorQuery(options), watch: true, allowWatchBookmarks: true, resourceVersion, ...start };
  const outcome: Omit<Outcome, "now"> = { version };
  const versionCheck = new AbortController();
  let reply: OpenReply | undefined;
  try {
    // A connection from the pool may be as dead as the last one.
    const limits = { signal, timeoutMs: timeoutMs ?? silentSeconds * 1000 };
    reply = await session.open({ method: "GET", path, query, accept: view.accept, lane: "watch" }, limits, 0);
    outcome.connectedAt = outcome.heardAt = performance.now();
    const recordCheck = (): void => void (outcome.isChecked ||= !versionCheck.signal.aborted);
    if (version && state.mayBeAhead)
      void closeIfAhead(target, options, version, reply, versionCheck.signal).then(recordCheck);
    if (version === undefined) yield { type: "begin" };
    yield { type: "connected" };
    const decoder = createWatchDecoder(view.object, isProtobuf(reply.contentType) ? "protobuf" : "json");
    // An event that is cut off by the connection's end is not lost: the next connection starts before it.
    for (let chunk; !outcome.error && (chunk = await readWithin(reply, silentSeconds, label));) {
      const events: Event[] = [];
      outcome.error = decodeInto(events, decoder.push(chunk), label);
      outcome.hasEvents ||= events.length > 0;
      // Existing objects come in no order of version, so there is none to resume from until all have arrived.
      const end = outcome.version === undefined ? events.find(isInitialEventsEnd) : undefined;
      if (end) {
        outcome.version = end.object.metadata.resourceVersion;
        yield { type: "events", events: events.splice(0, events.indexOf(end)) };
        yield { type: "synced", version: outcome.version };
      }
      if (outcome.version !== undefined)
        outcome.version = events.at(-1)?.object.metadata.resourceVersion || outcome.version;
      // An ordinary bookmark comes first only from a server that ignores the request to stream.
      else if (options.restart && events.some(({ type }) => type === "BOOKMARK")) break;
      yield { type: "events", events };
      outcome.heardAt = performance.now();
      if (outcome.version !== version && state.mayBeAhead && !versionCheck.signal.aborted) versionCheck.abort();
    }
  } catch (error) {
    outcome.error = error as Error;
  } finally {
    versionCheck.abort();
    reply?.close();
  }
  return outcome;
}

/** Ends only by throwing: the signal's reason, or an error that retrying did not fix. */
export async function* followCollection(
  target: Target,
  options: FollowOptions,
): AsyncGenerator<Progress<StoredObject>, never> {
  const { signal, restart, graceMs = 0, renewSeconds = defaultRenewSeconds() } = options;
  checkCount("renewSeconds", renewSeconds);
  const policy = {
    restart,
    graceMs,
    renewSeconds,
    label: `watch ${collectionPath(target.resource, target.namespace)}`,
  };
  function attempt(state: State): Attempt {
    if (state.step.name === "bulk") return bulkList(target, options, silenceLimit(renewSeconds));
    if (state.step.name === "list") return pagedList(target, options);
    return connect(target, options, { ...state, renewSeconds: state.renewSeconds ?? renewSeconds });
  }
  for (let state = initialState(options.first); ;) {
    const outcome = yield* attempt(state);
    signal.throwIfAborted();
    const next = transition(state, { ...outcome, now: performance.now() }, policy);
    if ("end" in next) throw next.end;
    state = next.state;
    if (!next.wait) continue;
    const delayMs = delayAfter(next.wait.error, next.wait.attempt);
    yield { type: "retry", ...next.wait, delayMs };
    await sleep(delayMs, signal, target.session.closed);
  }
}
