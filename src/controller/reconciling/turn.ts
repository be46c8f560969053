// One turn of a controller on one key, and what the controller remembers of that key between turns.
import type { Client } from "../../client/client.js";
import type { ResourceClient } from "../../client/resources/handle-types.js";
import type { ResourceWith, StoredObject, UntypedResource } from "../../core/objects/object-types.js";
import type { Source } from "../caches/source.js";
import type { Definition } from "./definition.js";

/** What a controller remembers of one key. It is dropped when the object is gone, and lost in a restart. */
export interface Memory {
  /** The turn that began last. */
  lastTurn?: Turn | undefined;
  /** The uid of the object, once the controller's `filter` has let it through. */
  acceptedUid?: string | undefined;
  /** The object as it was last reconciled under the finalizer, until its clean-up begins. */
  toCleanUp?: StoredObject | undefined;
  /** For the status and for each child, the paths of the empty lists that were last written. */
  emptyLists?: Map<string, string[]> | undefined;
  /** For each child whose applied values the server rewrites, a digest of the last apply and its outcome. */
  rewritten?: Map<string, string> | undefined;
}

/** What all the turns of a running controller share. */
export interface RunningController {
  definition: Definition;
  client: Client;
  /** All the manager's informers. */
  sources: readonly Source[];
  memories: Map<string, Memory>;
}

/** One call of `reconcile`, `cleanUp` or `onGone`, with the controller's own steps around it. */
export interface Turn {
  running: RunningController;
  key: string;
  memory: Memory;
  /** Every request takes it, so none is sent once leadership has ended or the turn's time is up. */
  signal: AbortSignal;
  state: "running" | "succeeded" | "failed";
  /** The objects that this turn has written, or found to need no write, each by `idOf`. */
  written: string[];
  /** The objects that the reconcile has called `apply` for, whatever came of it. */
  applied: Set<string>;
  /** The children whose apply was skipped on the cache's word. */
  skipped: string[];
  /** The objects that an earlier turn wrote, and that the caches came to show only during this turn. */
  arrivedLate: string[];
}

/** Names an object among those of all kinds. */
export const idOf = ({ group, kind }: ResourceWith, key: string): string => `${kind}.${group} ${key}`;

export function memoryOf({ memories }: RunningController, key: string): Memory {
  if (!memories.has(key)) memories.set(key, {});
  return memories.get(key)!;
}

export function beginTurn(running: RunningController, key: string, signal: AbortSignal): Turn {
  const memory = memoryOf(running, key);
  const traces = { written: [], applied: new Set<string>(), skipped: [], arrivedLate: [] };
  return (memory.lastTurn = { running, key, memory, signal, state: "running", ...traces });
}

/**
 * Whether a turn may have decided by a cache that lacked an earlier turn's write, and so must be repeated. If it wrote
 * the object again, the earlier write no longer matters. If it failed, its backoff repeats it.
 */
export const hasMissed = (turn: Turn, id: string): boolean => turn.state === "succeeded" && !turn.written.includes(id);

export const handleFor = (
  { client }: RunningController,
  kind: ResourceWith,
  namespace: string | undefined,
): ResourceClient<UntypedResource> => client.resource(kind as UntypedResource, { namespace });
