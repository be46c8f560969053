import { canonicalTime, exactEntries, isRecord, mayKeepDigits, setOwn, type Fields, type Key } from "kubewire/runtime";
import type { Findings } from "../findings.js";

// The server reads metadata into Go's ObjectMeta and writes it out again, whatever the schema says of it.
// Mirrors `CoerceWithOptions` in apiextensions-apiserver's pkg/apiserver/schema/objectmeta/algorithm.go.

/** Gives the value as it is written out; undefined if it is left out. A value of the wrong type is reported and kept. */
type Coerce = (value: unknown, findings: Findings) => unknown;

function wrong(expected: string, value: unknown, findings: Findings): unknown {
  findings.add("type", `must be ${expected}`);
  return value;
}

function coerceAt(key: Key, coerce: Coerce, value: unknown, findings: Findings): unknown {
  findings.keys.push(key);
  const result = coerce(value, findings);
  findings.keys.pop();
  return result;
}

const text: Coerce = (value, findings) =>
  typeof value === "string" ? value : value == null ? "" : wrong("a string", value, findings);

const integer: Coerce = (value, findings) =>
  value == null || Number.isInteger(value) || typeof value === "bigint"
    ? (value ?? undefined)
    : wrong("an integer", value, findings);

const flag: Coerce = (value, findings) =>
  value == null || typeof value === "boolean" ? (value ?? undefined) : wrong("a boolean", value, findings);

const omitZero =
  (coerce: Coerce): Coerce =>
  (value, findings) =>
    value === null || value === (coerce === text ? "" : 0) ? undefined : coerce(value, findings);

const time: Coerce = (value, findings) =>
  value === null ? undefined : (canonicalTime(value) ?? wrong("an RFC 3339 time", value, findings));

const listOf =
  (item: Coerce): Coerce =>
  (value, findings) => {
    if (!Array.isArray(value)) return value === null ? undefined : wrong("an array", value, findings);
    return value.length > 0 ? value.map((each, index) => coerceAt(index, item, each, findings)) : undefined;
  };

const textMap: Coerce = (value, findings) => {
  if (!isRecord(value)) return value === null ? undefined : wrong("an object", value, findings);
  let result = value;
  let size = 0;
  for (const key in value) {
    const entry = value[key];
    if (entry !== undefined) size++;
    if (typeof entry === "string") continue;
    if (result === value) result = { ...value };
    if (entry === undefined) delete result[key];
    else setOwn(result, key, coerceAt(key, text, entry, findings));
  }
  return size > 0 ? result : undefined;
};

/** `always` holds the fields that are written out even when empty. */
function struct(fields: Record<string, Coerce>, always?: Fields): Coerce {
  const known = new Map(Object.entries(fields));
  return (input, findings) => {
    if (input !== null && !isRecord(input)) return wrong("an object", input, findings);
    const value = input && mayKeepDigits(input) ? Object.fromEntries(exactEntries(input)) : input;
    let result = always || !value ? { ...always, ...value } : value;
    for (const key in value) {
      const given = value[key];
      const coerce = known.get(key);
      if (!coerce && given !== undefined) findings.addUnknown(key);
      const coerced = given === undefined ? always?.[key] : coerce && coerceAt(key, coerce, given, findings);
      if (coerced === given && given !== undefined) continue;
      if (result === value) result = { ...value };
      if (coerced === undefined) delete result[key];
      else result[key] = coerced;
    }
    return result;
  };
}

const optionalText = omitZero(text);

const ownerReference = struct(
  { apiVersion: text, kind: text, name: text, uid: text, controller: flag, blockOwnerDeletion: flag },
  { apiVersion: "", kind: "", name: "", uid: "" },
);

const managedFieldsEntry = struct({
  manager: optionalText,
  operation: optionalText,
  apiVersion: optionalText,
  time,
  fieldsType: optionalText,
  fieldsV1: (value) => value ?? undefined,
  subresource: optionalText,
});

export const coerceMetadata: Coerce = struct({
  name: optionalText,
  generateName: optionalText,
  namespace: optionalText,
  selfLink: optionalText,
  uid: optionalText,
  resourceVersion: optionalText,
  generation: omitZero(integer),
  creationTimestamp: time,
  deletionTimestamp: time,
  deletionGracePeriodSeconds: integer,
  labels: textMap,
  annotations: textMap,
  ownerReferences: listOf(ownerReference),
  finalizers: listOf(text),
  managedFields: listOf(managedFieldsEntry),
});
