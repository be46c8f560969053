// Waits until all the objects of a manifest are ready.
import { linkedController } from "../../core/async/abort.js";
import { joinKey } from "../../core/objects/names.js";
import type { Stored, UntypedResource } from "../../core/objects/object-types.js";
import { RolloutError, WaitTimeoutError, type NotReady } from "../errors.js";
import { defaultTimeoutMs } from "../watch/wait.js";
import type { Run, UntypedHandle } from "./run.js";

type Applied = Stored<UntypedResource>;

/** An object as its apply returned it, and where to watch it. */
export interface AwaitedObject {
  handle: UntypedHandle;
  object: Applied;
}

/** The most objects that a timeout's message names. */
const maxNamed = 20;

function timeoutError(notReady: NotReady[], total: number, timeoutMs: number, lastSeen?: Applied): Error {
  const lines = notReady
    .slice(0, maxNamed)
    .map(({ kind, name, namespace, reason }) => `${kind} ${joinKey(name, namespace)}: ${reason}`);
  if (notReady.length > maxNamed) lines.push(`and ${notReady.length - maxNamed} more`);
  const heading = `${notReady.length} of ${total} objects did not become ready within ${timeoutMs} ms:`;
  return new WaitTimeoutError([heading, ...lines].join("\n  "), lastSeen, notReady);
}

/** Gives the objects as they were when they became ready. Throws as soon as one has failed for good. */
export async function waitUntilReady(run: Run, all: AwaitedObject[]): Promise<Applied[]> {
  const { timeoutMs = defaultTimeoutMs } = run.call;
  const controller = linkedController(run.call.signal);

  async function waitFor({
    handle,
    object: applied,
  }: AwaitedObject): Promise<{ object?: Applied; notReady?: NotReady }> {
    const { apiVersion, kind } = applied;
    const { name, namespace } = applied.metadata;
    let reason = "";
    let wasSeen = false;

    function check(object: Applied): boolean {
      const latest = run.whyNotReady(object);
      if (latest === undefined) run.report({ type: "ready", object });
      else if (latest !== reason) run.report({ type: "waiting", object, reason: (reason = latest) });
      return latest === undefined;
    }

    try {
      if (check(applied)) return { object: applied };
    } catch (error) {
      // `waitFor` judges it again, and can tell a failure from one that a rollback has left behind.
      if (!(error instanceof RolloutError)) throw error;
      reason = error.message;
    }
    function checkWatched(object: Applied): boolean {
      wasSeen = true;
      return check(object);
    }
    try {
      return { object: await handle.waitFor(name, checkWatched, { timeoutMs, signal: controller.signal }) };
    } catch (error) {
      if (!(error instanceof WaitTimeoutError)) throw error;
      if (!error.lastSeen) reason = wasSeen ? "it was deleted" : `${reason}; not seen since it was applied`;
      return { object: error.lastSeen as Applied, notReady: { apiVersion, kind, name, namespace, reason } };
    }
  }

  const outcomes = await Promise.all(all.map(waitFor)).finally(() => controller.abort());
  const late = outcomes.filter(({ notReady }) => notReady);
  if (late.length > 0)
    throw timeoutError(
      late.map(({ notReady }) => notReady!),
      all.length,
      timeoutMs,
      late[0]!.object,
    );
  return outcomes.map(({ object }) => object!);
}
