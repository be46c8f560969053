// Which of an object's values one field manager has applied. Mirrors `ExtractInto` in apimachinery's
// pkg/util/managedfields/extract.go, without its need for a schema.
import { isDeepStrictEqual } from "node:util";
import { isRecord, type Fields } from "kubewire/runtime";
import type { StoredObject } from "../../core/object-types.js";

/** In FieldsV1, `k:` names an item by its keys and `v:` by its value. */
function namesItem(step: string, item: unknown): boolean {
  const named: unknown = JSON.parse(step.slice(2));
  if (step.startsWith("v:")) return isDeepStrictEqual(named, item);
  return isRecord(item) && Object.entries(named as Fields).every(([key, value]) => item[key] === value);
}

/** A field without children is owned whole; `.` stands for a holder itself. */
function extract(value: unknown, fields: Fields): unknown {
  const steps = Object.keys(fields);
  if (steps.length === 0) return value;
  if (Array.isArray(value)) {
    const itemSteps = steps.filter((step) => /^[kv]:/.test(step));
    return value.flatMap((item) => {
      const step = itemSteps.find((each) => namesItem(each, item));
      return step ? [extract(item, fields[step] as Fields)] : [];
    });
  }
  if (!isRecord(value)) return value;
  const owned = Object.keys(value).filter((key) => `f:${key}` in fields);
  return Object.fromEntries(owned.map((key) => [key, extract(value[key], fields[`f:${key}`] as Fields)]));
}

/** Undefined if the manager has applied no status in the object's version. */
export function appliedStatus(object: StoredObject & { status?: unknown }, fieldManager: string): unknown {
  const entry = object.metadata.managedFields?.find(
    ({ manager, operation, subresource, apiVersion }) =>
      manager === fieldManager && operation === "Apply" && subresource === "status" && apiVersion === object.apiVersion,
  );
  const fields = (entry?.fieldsV1 as Fields | undefined)?.["f:status"];
  return isRecord(fields) ? extract(object.status, fields) : undefined;
}
