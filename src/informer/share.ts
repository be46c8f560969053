// Frozen objects can share their equal parts. Each is compared with one that is like it, so there is no table to keep
// or to clear: a part goes when the last object that has it goes.
import { deepFreeze, type Fields } from "kubewire/runtime";

function sharedItems(items: unknown[], model: unknown[]): unknown[] {
  let isEqual = items.length === model.length;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    const kept = typeof item === "object" && item !== null ? frozenLike(item, model[index]) : item;
    if (kept !== model[index]) isEqual = false;
    else if (kept !== item) Reflect.set(items, index, kept);
  }
  return isEqual ? model : (Object.freeze(items) as unknown[]);
}

function sharedFields(object: Fields, model: Fields): Fields {
  // The order counts, since embedded JSON must go back to the server as it came.
  const keys = Object.keys(model);
  let count = 0;
  let isEqual = true;
  for (const key in object) {
    const value = object[key];
    if (keys[count++] !== key) isEqual = false;
    if (typeof value !== "object" || value === null) isEqual &&= value === model[key];
    else if (key === "managedFields") {
      // Comparing them would parse them.
      deepFreeze(value, true);
      isEqual = false;
    } else {
      const other = Object.hasOwn(model, key) ? model[key] : undefined;
      if (frozenLike(value, other) === other) Reflect.set(object, key, other);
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
    } else if (Object.getPrototypeOf(value) === Object.prototype && Object.getPrototypeOf(model) === Object.prototype) {
      return sharedFields(value as Fields, model as Fields) as T;
    }
  }
  deepFreeze(value);
  return value;
}
