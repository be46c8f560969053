import { createStream } from "../../core/async/abort.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { checkCount } from "../../core/input/options.js";
import type { Watch, Watcher } from "../resources/handle-types.js";
import type { SyncOptions, WatchOptions } from "../resources/options.js";
import type { Target } from "../resources/target.js";
import { isJson } from "../transport/replies.js";
import { followCollection, type Event } from "./follow.js";
import type { Step } from "./machine.js";

/** Yields a collection's events one by one. Unlike `sync`, it throws when it has missed changes. */
function watch(target: Target, options: WatchOptions): Watch<Event> {
  const { sendInitialEvents, resourceVersion, renewSeconds } = options;
  if (renewSeconds !== undefined) checkCount("renewSeconds", renewSeconds);
  let version = sendInitialEvents || resourceVersion === "0" ? undefined : resourceVersion || undefined;
  const first: Step = version ? { name: "watch", version } : { name: sendInitialEvents ? "stream" : "list" };

  async function* events(signal: AbortSignal): AsyncGenerator<Event, void> {
    for await (const progress of followCollection(target, { ...options, first, signal })) {
      if (progress.type === "connected") options.onConnect?.();
      else if (progress.type === "synced") version = progress.version;
      else if (progress.type === "retry") {
        options.onRetry?.({ error: progress.error, attempt: progress.attempt, delayMs: progress.delayMs });
      } else if (progress.type === "events") {
        for (const event of progress.events) {
          if (version !== undefined) version = event.object.metadata.resourceVersion || version;
          if (event.type !== "BOOKMARK" || options.bookmarks || sendInitialEvents) yield event;
        }
      }
    }
  }

  const stream = createStream(events, options.signal, target.session.closed);
  return Object.defineProperty(stream, "resourceVersion", {
    get: () => version || undefined,
    enumerable: true,
  }) as Watch<Event>;
}

/** The server is done soonest with a streaming list in protobuf, and with a bulk list in JSON. */
function firstWayToList({ view }: Target, { streaming, pageSize }: SyncOptions): "bulk" | "stream" | "list" {
  if (streaming !== undefined) return streaming ? "stream" : "list";
  // A bulk list would overrule the user's page size.
  return isJson(view.acceptList) && pageSize === undefined ? "bulk" : "stream";
}

export const watchVerbs = (target: Target): Watcher<StoredObject> => ({
  watch: ((options: WatchOptions = {}) => watch(target, options)) as Watcher<StoredObject>["watch"],
  sync({ labelSelector, fieldSelector, renewSeconds, streaming, pageSize, graceMs = 30_000 }, signal) {
    const restart = firstWayToList(target, { streaming, pageSize });
    const options = { labelSelector, fieldSelector, renewSeconds, pageSize: pageSize ?? 500, graceMs, signal };
    return followCollection(target, { ...options, restart, first: { name: restart } });
  },
});
