// Which of an object's values one field manager has applied. Mirrors `ExtractInto` in apimachinery's
// pkg/util/managedfields/extract.go, without its need for a schema.
import { isDeepStrictEqual } from "node:util";
import { isRecord, type Fields } from "kubewire/runtime";
import type { StoredObject } from "../../core/objects/object-types.js";
import { mapValues } from "../../core/objects/values.js";

export type WithStatus = StoredObject & { status?: Fields };

/** In FieldsV1, `k:` names an item by its keys and `v:` by its value. */
function namesItem(step: string, item: unknown): boolean {
  if (step.startsWith("v:")) return isDeepStrictEqual(JSON.parse(step.slice(2)), item);
  if (!step.startsWith("k:") || !isRecord(item)) return false;
  return Object.entries(JSON.parse(step.slice(2)) as Fields).every(([key, value]) => item[key] === value);
}

const stepTo = (item: unknown, fields: Fields): string | undefined =>
  Object.keys(fields).find((step) => namesItem(step, item));

const isEmpty = (holder: unknown): boolean =>
  (isRecord(holder) || Array.isArray(holder)) && Object.keys(holder).length === 0;

/** A field without children is owned whole. */
function extract(value: unknown, fields: Fields): unknown {
  if (isEmpty(fields)) return value;
  if (Array.isArray(value)) {
    return value.flatMap((item) => {
      const step = stepTo(item, fields);
      return step ? [extract(item, fields[step] as Fields)] : [];
    });
  }
  if (!isRecord(value)) return value;
  const owned = Object.keys(value).filter((key) => `f:${key}` in fields);
  return Object.fromEntries(owned.map((key) => [key, extract(value[key], fields[`f:${key}`] as Fields)]));
}

function empty(value: unknown, wanted: unknown, fields: Fields | undefined): unknown {
  if (!fields || isEmpty(fields)) return value;
  if (isEmpty(wanted)) return isDeepStrictEqual(extract(value, fields), value) ? wanted : value;
  if (Array.isArray(value) && Array.isArray(wanted)) {
    return value.map((item) => {
      const step = stepTo(item, fields);
      return step
        ? empty(
            item,
            wanted.find((twin) => namesItem(step, twin)),
            fields[step] as Fields,
          )
        : item;
    });
  }
  if (!isRecord(value) || !isRecord(wanted)) return value;
  return mapValues(value, (child, key) => empty(child, wanted[key], fields[`f:${key}`] as Fields | undefined));
}

function statusFields(object: WithStatus, fieldManager: string): Fields | undefined {
  const entry = object.metadata.managedFields?.find(
    ({ manager, operation, subresource, apiVersion }) =>
      manager === fieldManager && operation === "Apply" && subresource === "status" && apiVersion === object.apiVersion,
  );
  return (entry?.fieldsV1 as Fields | undefined)?.["f:status"] as Fields | undefined;
}

/** Undefined if the manager has applied no status in the object's version. */
export function appliedStatus(object: WithStatus, fieldManager: string): unknown {
  const fields = statusFields(object, fieldManager);
  return fields && extract(object.status, fields);
}

/** The object's status, with those maps and lists emptied that are wholly the manager's and are empty in `wanted`. */
export const emptiedStatus = (object: WithStatus, wanted: Fields, fieldManager: string): unknown =>
  empty(object.status, wanted, statusFields(object, fieldManager));
