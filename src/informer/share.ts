// Frozen objects can share their equal parts. Each is compared with one that is like it, so there is no table to keep
// or to clear: a part goes when the last object that has it goes.
import { deepFreeze, unparsedFields, type Fields } from "kubewire/runtime";

function swap(holder: object, key: string | number, shared: unknown): void {
  try {
    (holder as Fields)[key] = shared;
  } catch {
    // A transform has added something frozen, which keeps its own equal part.
    deepFreeze(holder);
  }
}

function sharedItems(items: unknown[], model: unknown[]): object {
  let isEqual = items.length === model.length;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    const other = index < model.length ? model[index] : undefined;
    if (typeof item !== "object" || item === null) isEqual &&= item === other;
    else if (frozenLike(item, other) === other) swap(items, index, other);
    else isEqual = false;
  }
  return isEqual ? model : Object.freeze(items);
}

function sharedFields(object: Fields, model: Fields): object {
  // The order counts, since embedded JSON must go back to the server as it came.
  const keys = Object.keys(model);
  let count = 0;
  let isEqual = true;
  for (const key in object) {
    const value = object[key];
    const isInStep = keys[count++] === key;
    if (!isInStep) isEqual = false;
    if (typeof value !== "object" || value === null) isEqual &&= value === model[key];
    else if (key === "managedFields" && Array.isArray(value) && value.some((entry) => entry && unparsedFields(entry))) {
      // Comparing them would parse them.
      deepFreeze(value, true);
      isEqual = false;
    } else {
      const other = isInStep || Object.hasOwn(model, key) ? model[key] : undefined;
      if (frozenLike(value, other) === other) swap(object, key, other);
      else isEqual = false;
    }
  }
  return isEqual && count === keys.length ? model : Object.freeze(object);
}

/** Freezes a value at every depth, with the parts of `model`, which is frozen, in place of its own equal ones. */
export function frozenLike<T extends object>(value: T, model: unknown): T {
  if (typeof model === "object" && model !== null) {
    if (Array.isArray(value)) {
      if (Array.isArray(model)) return sharedItems(value, model) as T;
    } else if (value.constructor === Object && model.constructor === Object) {
      return sharedFields(value as Fields, model as Fields) as T;
    }
  }
  deepFreeze(value);
  return value;
}
