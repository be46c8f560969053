// Mirrors `UntilWithSync` in client-go's tools/watch/until.go.
import { isRecord, KubewireError, typeName, type Fields } from "kubewire/runtime";
import { unlessAborted } from "../../core/async/abort.js";
import { joinKey } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { withDeadline } from "../../core/async/timing.js";
import { RolloutError, WaitTimeoutError } from "../errors.js";
import type { Waiter } from "../resources/handle-types.js";
import type { WaitOptions } from "../resources/options.js";
import { objectPath, type Target } from "../resources/target.js";
import { followCollection } from "./follow.js";
import { hasStaleDeadline } from "./stale-deadline.js";

/** Longer than a Deployment's default progress deadline, whose error says more. */
export const defaultTimeoutMs = 900_000;

/** What is known of the object. */
interface LastSeen {
  object?: StoredObject | undefined;
  /** Why there is no object. */
  absence: string;
  /** Why the watch is failing at the moment. */
  error?: Error | undefined;
}

/** The maps in what may be a list. */
export const recordsIn = (list: unknown): Fields[] => (Array.isArray(list) ? list.filter(isRecord) : []);

/** Adds the `reason` and the `message` of a condition, or of a container's state, to a text. */
export function withReason(text: string, { reason, message }: Fields): string {
  const detail = [reason, message].filter(Boolean).join(": ").slice(0, 300);
  return detail ? `${text} (${detail})` : text;
}

/** Of a status's text only the phase and the reasons are shown, since a custom kind may keep a secret there. */
function summaryOf(object: StoredObject): string {
  const { generation, deletionTimestamp, finalizers, resourceVersion } = object.metadata;
  const { status: given } = object as { status?: unknown };
  const status = isRecord(given) ? given : {};
  const containers = [status["initContainerStatuses"], status["containerStatuses"]].flatMap(recordsIn);
  const facts = [
    deletionTimestamp && `deleting, with the finalizers [${finalizers?.join(", ") ?? ""}]`,
    generation && `generation ${generation}`,
    ...Object.entries(status).map(
      ([key, value]) => (key === "phase" || /^(number|boolean)$/.test(typeof value)) && `${key} ${value}`,
    ),
    ...recordsIn(status["conditions"]).map((each) => withReason(`${each["type"]}=${each["status"]}`, each)),
    ...containers.map(
      ({ name, state }) =>
        isRecord(state) && isRecord(state["waiting"]) && withReason(`container ${name} waiting`, state["waiting"]),
    ),
  ];
  return facts.filter(Boolean).join(", ") || `resourceVersion ${resourceVersion}`;
}

/** Yields the object, or undefined for none, as it is now and after each change. */
async function* statesOf(
  target: Target,
  name: string,
  lastSeen: LastSeen,
  signal: AbortSignal,
): AsyncGenerator<StoredObject | undefined, void> {
  const fieldSelector = { "metadata.name": name };
  const options = { fieldSelector, first: { name: "list" }, restart: "list", graceMs: 30_000, signal } as const;
  let isListEmpty = true;
  for await (const progress of followCollection(target, options)) {
    lastSeen.error = progress.type === "retry" ? progress.error : undefined;
    if (progress.type === "begin") isListEmpty = true;
    if (progress.type === "synced" && isListEmpty) {
      lastSeen.absence = lastSeen.object ? "it was deleted" : "it does not exist";
      yield (lastSeen.object = undefined);
    }
    for (const event of progress.type === "events" ? progress.events : []) {
      // An aggregated API may ignore the selector.
      if (event.type === "BOOKMARK" || event.object.metadata.name !== name) continue;
      isListEmpty = false;
      lastSeen.absence = "it was deleted";
      yield (lastSeen.object = event.type === "DELETED" ? undefined : event.object);
    }
  }
}

async function waitUntil(
  target: Target,
  name: string,
  goal: string,
  isReached: (object: StoredObject | undefined) => unknown,
  { timeoutMs = defaultTimeoutMs, signal }: WaitOptions,
): Promise<StoredObject | undefined> {
  // Refuses a bad name, and a handle on all namespaces.
  objectPath(target, name);
  const lastSeen: LastSeen = { absence: "nothing yet" };
  function timeoutError(): Error {
    const { object, absence, error } = lastSeen;
    const label = `${target.resource.kind} ${joinKey(name, target.namespace)}`;
    const seen = `last seen: ${object ? summaryOf(object) : absence}${error ? `; since then: ${error.message}` : ""}`;
    return new WaitTimeoutError(`${label} did not ${goal} within ${timeoutMs} ms; ${seen}`, object);
  }
  return withDeadline(timeoutMs, timeoutError, signal, async (limited) => {
    for await (const object of statesOf(target, name, lastSeen, limited)) {
      try {
        if (await unlessAborted(Promise.resolve(isReached(object)), limited, target.session.closed)) return object;
      } catch (error) {
        const isStale =
          error instanceof RolloutError && object && (await hasStaleDeadline(target.session, object, limited));
        if (!isStale) throw error;
      }
    }
  });
}

export const waitVerb = (target: Target): Waiter<StoredObject> => ({
  async waitFor(name, condition, options = {}) {
    if (typeof condition !== "function")
      throw new KubewireError(`the condition must be a function, got ${typeName(condition)}`);
    return (await waitUntil(target, name, "meet the condition", (object) => object && condition(object), options))!;
  },
});

/** An object of the same name with another uid is a new one. */
export async function waitUntilGone(target: Target, { metadata }: StoredObject, options: WaitOptions): Promise<void> {
  await waitUntil(target, metadata.name, "go away", (object) => object?.metadata.uid !== metadata.uid, options);
}
