import { KubewireError } from "kubewire/runtime";
import { callSafely } from "../core/input/options.js";

/** The events that `Informer.on` takes, each with the form of its handler. */
export interface Handlers<T> {
  /** An object entered the cache. The objects that existed at the start count as added. */
  add(object: T): unknown;
  /** On a resync, both are the same object. */
  update(object: T, previous: T): unknown;
  /**
   * An object left the cache. `wasMissed` means that the informer was not watching at the time, so this may not be the
   * object's final state. An object that was deleted and created again meanwhile gives a `delete` and an `add`.
   */
  delete(object: T, wasMissed: boolean): unknown;
  /** Any of the three. Only an update has `previous`. */
  change(object: T, previous: T | undefined): unknown;
}

export interface Change<T> {
  type: "add" | "update" | "delete";
  object: T;
  previous?: T;
  wasMissed?: boolean;
}

export interface Listeners<T> {
  /** This handler alone first gets `existing`, as additions. Returns a function that removes the handler. */
  add(event: keyof Handlers<T>, handler: Handlers<T>[keyof Handlers<T>], existing: Iterable<T>): () => void;
  /** Calls every handler with each change. */
  notify(changes: Change<T>[]): void;
  /** A `notify` for only the current handlers. A handler that is added later gets the objects from the cache. */
  notifierForCurrent(): (changes: Change<T>[]) => void;
}

export function createListeners<T>(signal: AbortSignal, onError: (error: unknown, object: T) => void): Listeners<T> {
  const listeners = new Set<(change: Change<T>) => void>();
  function notifierForCurrent(): (changes: Change<T>[]) => void {
    const all = [...listeners];
    return (changes) => {
      for (const change of changes) for (const listener of all) listener(change);
    };
  }
  return {
    add(event, handler, existing) {
      if (!["add", "update", "delete", "change"].includes(event) || typeof handler !== "function") {
        throw new KubewireError('expected "add", "update", "delete" or "change", and a function');
      }
      const call = handler as (object: T, detail?: T | boolean) => unknown;
      const listener = ({ type, object, previous, wasMissed }: Change<T>): void => {
        if ((event !== type && event !== "change") || signal.aborted || !listeners.has(listener)) return;
        callSafely(
          () => (event === "add" ? call(object) : call(object, event === "delete" ? wasMissed : previous)),
          (error) => onError(error, object),
        );
      };
      listeners.add(listener);
      for (const object of existing) listener({ type: "add", object });
      return () => void listeners.delete(listener);
    },
    notify: (changes) => notifierForCurrent()(changes),
    notifierForCurrent,
  };
}
