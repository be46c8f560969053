// Frozen objects can share their equal parts. Each new object is compared with a similar one, called the model. So
// there is no table to keep or to clear: a part is freed with the last object that has it.
import { deepFreeze, unparsedFields, type Fields } from "kubewire/runtime";

function replaceWithShared(holder: object, key: string | number, shared: unknown): void {
  try {
    (holder as Fields)[key] = shared;
  } catch {
    // A transform has added a frozen value. Its parts cannot be replaced, so it keeps its own.
    deepFreeze(holder);
  }
}

function sharedItems(items: unknown[], model: unknown[]): object {
  let isEqual = items.length === model.length;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    const other = index < model.length ? model[index] : undefined;
    if (typeof item !== "object" || item === null) isEqual &&= item === other;
    else if (frozenLike(item, other) === other) replaceWithShared(items, index, other);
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
    const isSameKey = keys[count++] === key;
    if (!isSameKey) isEqual = false;
    if (typeof value !== "object" || value === null) isEqual &&= value === model[key];
    else if (key === "managedFields" && Array.isArray(value) && value.some((entry) => entry && unparsedFields(entry))) {
      // Comparing them would parse them.
      deepFreeze(value, true);
      isEqual = false;
    } else {
      const other = isSameKey || Object.hasOwn(model, key) ? model[key] : undefined;
      if (frozenLike(value, other) === other) replaceWithShared(object, key, other);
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
