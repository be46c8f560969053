import { freezeUnparsedFields } from "../runtime/lazy-fields.js";
import type { Fields } from "../runtime/objects.js";

/** Freezes a value at every depth. A `fieldsV1` that is still text stays so. */
export function deepFreeze(value: object | null, mayBeLazy?: boolean): void {
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      if (typeof value[index] === "object") deepFreeze(value[index], mayBeLazy);
    }
  } else if (value === null || ArrayBuffer.isView(value)) {
    // The language cannot freeze bytes, which a transform may have added.
    return;
  } else if (!(mayBeLazy && freezeUnparsedFields(value))) {
    for (const key in value) {
      const child = (value as Fields)[key];
      if (typeof child === "object") deepFreeze(child, key === "managedFields");
    }
  }
  Object.freeze(value);
}
