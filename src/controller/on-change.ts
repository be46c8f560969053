// Keeps a few named objects in order, with no right to any other object of their kinds.
import type { Client } from "../client/client.js";
import { delayAfter, isConflict } from "../client/errors.js";
import { linkedController } from "../core/async/abort.js";
import { backoffMs, sleep } from "../core/async/timing.js";
import type { ResourceWith, UntypedResource } from "../core/objects/object-types.js";

/** One object. If its kind has namespaces, it is in the client's. */
export interface NamedObject {
  kind: ResourceWith<"get" | "list" | "watch">;
  name: string;
}

interface Job {
  client: Client;
  objects: readonly NamedObject[];
  /** Gives the time after which it must run again even if nothing changes. */
  work(): Promise<number>;
  /** Gets each failure but a conflict. If it throws, the job ends with that error. */
  onError(error: unknown): void;
}

async function watchForEver(
  { client, onError }: Job,
  { kind, name }: NamedObject,
  wake: () => void,
  signal: AbortSignal,
): Promise<never> {
  const handle = client.resource(kind as UntypedResource).metadataOnly();
  for (let attempt = 1; ; attempt++) {
    function onConnect(): void {
      attempt = 1;
      // A deletion before the watch connected gives no event.
      wake();
    }
    try {
      for await (const _ of handle.watch({ fieldSelector: { "metadata.name": name }, onConnect, signal })) wake();
    } catch (error) {
      signal.throwIfAborted();
      if (attempt > 1) onError(error);
    }
    await sleep(backoffMs(attempt), signal);
  }
}

/** Runs `work` at once, after each change to one of the objects, and again after a failure, until the signal aborts. */
export async function runOnChange(job: Job, signal: AbortSignal): Promise<never> {
  const ending = linkedController(signal);
  let changed = new AbortController();
  for (const object of job.objects) {
    watchForEver(job, object, () => changed.abort(), ending.signal).catch((error: unknown) => ending.abort(error));
  }
  try {
    for (let failures = 0; ;) {
      changed = new AbortController();
      let delayMs: number;
      try {
        delayMs = await job.work();
        failures = 0;
      } catch (error) {
        ending.signal.throwIfAborted();
        if (!isConflict(error)) job.onError(error);
        delayMs = delayAfter(error, ++failures);
      }
      await sleep(delayMs, changed.signal, ending.signal).catch(() => {});
      ending.signal.throwIfAborted();
    }
  } finally {
    ending.abort();
  }
}
