// The two steps that read the existing objects with plain list requests.
import type { ListMeta } from "kubewire/meta/v1";
import type { StoredObject } from "../../core/objects/object-types.js";
import type { ReadChunk } from "../../core/streams/chunks.js";
import type { Progress } from "../resources/handle-types.js";
import { consistentPages, pageParts, pageRequest } from "../resources/list.js";
import type { Target } from "../resources/target.js";
import { readWithin, type Attempt, type FollowOptions } from "./attempt.js";

/** The page size of the server's own cache: `storageWatchListPageSize` in apiserver's pkg/storage/cacher/cacher.go. */
const bulkPageSize = 10_000;

const additions = (objects: StoredObject[]): Progress<StoredObject> => ({
  type: "events",
  events: objects.map((object) => ({ type: "ADDED", object })),
});

/** Hands over the objects while the server is still writing the page, so a page is never held whole, and cannot be retried. */
export async function* bulkList(target: Target, options: FollowOptions, silentSeconds: number): Attempt {
  const limits = { signal: options.signal, timeoutMs: silentSeconds * 1000 };
  let metadata: ListMeta = {};
  try {
    do {
      const token = metadata.continue;
      const request = pageRequest(target, { ...options, pageSize: bulkPageSize }, token);
      const reply = await target.session.open(request, limits, 0);
      const read: ReadChunk = () => readWithin(reply, silentSeconds, `list ${request.path}`);
      metadata = {};
      try {
        if (!token) yield { type: "begin" };
        for await (const part of pageParts(target.view, read, reply.contentType)) {
          Object.assign(metadata, part.metadata);
          yield additions(part.items.splice(0));
        }
      } finally {
        reply.close();
      }
    } while (metadata.continue);
  } catch (error) {
    return { error: error as Error };
  }
  const version = metadata.resourceVersion ?? "";
  yield { type: "synced", version };
  return { version };
}

/** Hands over each page once it is whole, so a page that fails can be retried by itself. */
export async function* pagedList(target: Target, options: FollowOptions): Attempt {
  let version = "";
  try {
    for await (const { page, isFirst } of consistentPages(target, options)) {
      if (isFirst) yield { type: "begin" };
      yield additions(page.items.splice(0));
      version = page.metadata?.resourceVersion ?? "";
    }
  } catch (error) {
    return { error: error as Error };
  }
  yield { type: "synced", version };
  return { version };
}
