// One turn of a controller on one key, and what the controller remembers of that key between turns.
import type { Client } from "../../client/client.js";
import type { ResourceClient } from "../../client/resources/handle-types.js";
import type { ResourceWith, StoredObject, UntypedResource } from "../../core/objects/object-types.js";
import type { Source } from "../caches/source.js";
import type { Recorder } from "../events.js";
import { withFields, type Logger } from "../logger.js";
import type { Definition } from "./definition.js";

/** What a controller remembers of one key. It is dropped when the object is gone, and lost in a restart. */
export interface Memory {
  /** The turn that began last, unless it has succeeded and had nothing to write. */
  lastTurn?: Turn | undefined;
  /** The uid of the object, once the controller's `filter` has let it through. */
  acceptedUid?: string | undefined;
  /** The object as it was last reconciled under the finalizer, until its clean-up begins. */
  toCleanUp?: StoredObject | undefined;
  /** How often the clean-up of `toCleanUp` has failed since the object went away without the finalizer. */
  lateFailures?: number | undefined;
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
  /** By key. */
  memories: Map<string, Memory>;
  recorder: Recorder;
  log: Logger;
  /** Called when a key has no object, so that no delay outlives the object. */
  cancelDelay(key: string): void;
}

/** One call of `reconcile`, `cleanUp` or `onGone`, with the controller's own steps around it. */
export interface Turn {
  running: RunningController;
  key: string;
  memory: Memory;
  /** Every request takes it, so none is sent once leadership has ended or the turn's time is up. */
  signal: AbortSignal;
  /** 1 plus the number of failures in a row. */
  attempt: number;
  state: "running" | "succeeded" | "failed";
  /** The version of the object that the reconcile was given, moved on by each of this turn's own writes to it. */
  ownerVersion: string | undefined;
  /** The objects that this turn has written, or found to need no write, each by `idOf`. */
  written: string[];
  /** The objects that the reconcile has called `apply` for, whatever came of it. */
  applied: string[];
  /** The children whose apply was skipped because the cache showed no need for it. */
  skipped: string[];
  /** The objects that an earlier turn wrote, and that the caches came to show only during this turn. */
  arrivedLate: string[];
}

/** Names an object among those of all kinds. */
export const idOf = ({ group, kind }: ResourceWith, key: string): string => `${kind}.${group} ${key}`;

export function memoryOf({ memories }: RunningController, key: string): Memory {
  let memory = memories.get(key);
  if (!memory) memories.set(key, (memory = {}));
  return memory;
}

export function beginTurn(running: RunningController, key: string, attempt: number, signal: AbortSignal): Turn {
  const memory = memoryOf(running, key);
  return (memory.lastTurn = {
    running,
    key,
    memory,
    signal,
    attempt,
    state: "running",
    ownerVersion: undefined,
    written: [],
    applied: [],
    skipped: [],
    arrivedLate: [],
  });
}

export function markSucceeded(turn: Turn): void {
  turn.state = "succeeded";
  // Most turns find nothing to do, and keeping each of them would burden the garbage collector.
  if (turn.written.length === 0) turn.memory.lastTurn = undefined;
}

/** A log that adds the controller and the key to each message. */
export const logOf = ({ running, key }: Turn): Logger => withFields(running.log, { key });

/** An owner may outlive any number of children, each with a name of its own. */
export function forgetChild(memory: Memory | undefined, id: string): void {
  memory?.emptyLists?.delete(id);
  memory?.rewritten?.delete(id);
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
