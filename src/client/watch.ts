import { KubewireError } from "../runtime/errors.js";
import { createWatchDecoder, type WatchEvent } from "../watch.js";
import { ApiError, ConfigError, ConnectionError, errorFromStatus, isTransient } from "./errors.js";
import type { BookmarkEvent, ChangeEvent, Watch } from "./handles.js";
import { listAll, type Collection } from "./list.js";
import type { StoredObject } from "./objects.js";
import type { WatchOptions } from "./options.js";
import { isProtobuf } from "./replies.js";
import type { ApiRequest } from "./request.js";
import { selectorQuery } from "./selectors.js";
import type { OpenReply } from "./session.js";
import { createStream } from "./stream.js";
import { backoffMs, sleep, startTimer } from "./timing.js";

type Event = ChangeEvent<StoredObject> | BookmarkEvent;

/** A connection that ends sooner than this, with nothing new, has failed. */
const shortestUsefulMs = 900;

/** After this many such connections in a row, the version itself is suspect. */
const maxEmptyConnections = 5;

/** A streaming list cannot resume, so its connection is given time to finish. */
const streamingListSeconds = 1800;

/** Whether an event is the bookmark that ends the existing objects of a streaming list. */
export function isInitialEventsEnd({ type, object }: Event): boolean {
  return type === "BOOKMARK" && object.metadata.annotations?.["k8s.io/initial-events-end"] === "true";
}

/** The clock runs only while the network is awaited, so a slow consumer is not taken for a dead server. */
async function readWithin(reply: OpenReply, seconds: number, label: string): Promise<Uint8Array | undefined> {
  const timer = startTimer(seconds * 1000, () => {
    reply.close(new ConnectionError(`the connection was silent for ${seconds} seconds (${label})`, "ETIMEDOUT"));
  });
  try {
    return await reply.read();
  } finally {
    clearTimeout(timer);
  }
}

function watchRequest(
  { path, view }: Collection,
  options: WatchOptions,
  timeoutSeconds: number,
  after?: string,
): ApiRequest {
  const start = after
    ? { resourceVersion: after, timeoutSeconds }
    : {
        resourceVersion: options.resourceVersion,
        resourceVersionMatch: "NotOlderThan",
        sendInitialEvents: true,
        timeoutSeconds: streamingListSeconds,
      };
  const query = { ...selectorQuery(options), watch: true, allowWatchBookmarks: true, ...start };
  return { method: "GET", path, query, accept: view.accept };
}

export function watch(collection: Collection, options: WatchOptions): Watch<Event> {
  const { session, view } = collection;
  const { sendInitialEvents, timeoutMs, renewSeconds = 60 + Math.floor(Math.random() * 30) } = options;
  if (!(Number.isSafeInteger(renewSeconds) && renewSeconds > 0)) {
    throw new KubewireError(`renewSeconds must be a whole number above 0, got ${renewSeconds}`);
  }
  const silentSeconds = renewSeconds + 2 + Math.floor(renewSeconds / 10);
  const wantsBookmarks = options.bookmarks || sendInitialEvents;
  const label = `watch ${collection.path}`;
  const expired = (message: string): ApiError =>
    errorFromStatus({ status: "Failure", code: 410, reason: "Expired", message }, label);

  /** Existing objects come in no order of version, so there is none to resume from until they are through. */
  let version = sendInitialEvents || options.resourceVersion === "0" ? undefined : options.resourceVersion || undefined;

  async function* events(signal: AbortSignal): AsyncGenerator<Event, void> {
    if (!version && !sendInitialEvents) {
      const { labelSelector, fieldSelector, resourceVersion } = options;
      const list = await listAll(collection, { labelSelector, fieldSelector, resourceVersion, timeoutMs, signal });
      for (const object of list.items.splice(0)) yield { type: "ADDED", object };
      version = list.metadata.resourceVersion;
    }

    let failures = 0;
    let emptyConnections = 0;
    let hasConnected = false;
    let hasYielded = false;
    for (;;) {
      const startVersion = version;
      let reply: OpenReply | undefined;
      let openedAt = Infinity;
      let failure: Error | undefined;
      try {
        const request = watchRequest(collection, options, renewSeconds, version);
        // A connection from the pool may be as dead as the last one.
        reply = await session.open(request, { signal, timeoutMs: timeoutMs ?? silentSeconds * 1000 }, 0);
        openedAt = Date.now();
        hasConnected = true;
        options.onConnect?.();
        const decoder = createWatchDecoder(view.kind, isProtobuf(reply.contentType) ? "protobuf" : "json");
        // An event that the end cuts off is not lost: the next connection starts before it.
        for (let chunk; (chunk = await readWithin(reply, silentSeconds, label));) {
          for (const event of decoder.push(chunk) as Iterable<WatchEvent<StoredObject>>) {
            if (event.type === "ERROR") throw errorFromStatus(event.object, label);
            if (version || isInitialEventsEnd(event)) version = event.object.metadata.resourceVersion || version;
            if (event.type === "BOOKMARK" && !wantsBookmarks) continue;
            hasYielded = true;
            yield event;
          }
        }
      } catch (error) {
        signal.throwIfAborted();
        // A plugin that gave credentials before may do so again.
        if (!isTransient(error) && !(hasConnected && error instanceof ConfigError)) throw error;
        // This is how a server says that it cannot stream lists.
        if (!version && error instanceof ApiError && error.code === 500) throw error;
        failure = error as Error;
      } finally {
        reply?.close();
      }
      if (!version && hasYielded) throw expired("the streaming list was cut off before its end");

      const wasUseful = version !== startVersion || Date.now() - openedAt >= shortestUsefulMs;
      if (wasUseful) failures = emptyConnections = 0;
      // The server was not asked to renew a streaming list's connection, so its silence is no fault.
      const wasQuiet = !startVersion && version && (failure as ConnectionError | undefined)?.code === "ETIMEDOUT";
      if (wasUseful && (!failure || wasQuiet)) continue;
      if (!failure && ++emptyConnections >= maxEmptyConnections) throw expired("the server keeps closing the watch");

      const error = failure ?? new ConnectionError(`the server closed the connection at once (${label})`);
      const askedMs = error instanceof ApiError ? (error.retryAfterSeconds ?? 0) * 1000 : 0;
      const delayMs = Math.max(askedMs, backoffMs(++failures));
      options.onRetry?.({ error, attempt: failures, delayMs });
      await sleep(delayMs, signal);
    }
  }

  const stream = createStream(events, options.signal, session.closed);
  return Object.defineProperty(stream, "resourceVersion", { get: () => version, enumerable: true }) as Watch<Event>;
}
