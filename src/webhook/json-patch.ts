// Libraries that compare JSON know nothing of `$exact`: they would patch that key, and miss or round the integers.
import { exactDigits, isExactRecord } from "../runtime/exact.js";
import { stringifyJson } from "../runtime/json.js";
import { isRecord, type Fields } from "../runtime/objects.js";

interface Operation {
  op: "add" | "remove" | "replace";
  path: string;
  value?: unknown;
}

/** RFC 6901, section 3. */
const pointer = (parent: string, key: string): string => `${parent}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;

const keysOf = (object: Fields): Set<string> =>
  new Set(Object.keys(object).filter((key) => !isExactRecord(key, object[key])));

/** A field as an operation's `value`, with its digits. */
function valueAt(holder: Fields, key: string): { value: unknown; $exact?: object } {
  const digits = exactDigits(holder, key);
  return { value: holder[key], ...(digits && { $exact: { value: digits } }) };
}

function* compareObjects(before: Fields, after: Fields, parent: string): Generator<Operation> {
  const [oldKeys, newKeys] = [keysOf(before), keysOf(after)];
  for (const key of oldKeys) if (!newKeys.has(key)) yield { op: "remove", path: pointer(parent, key) };
  for (const key of newKeys) {
    const path = pointer(parent, key);
    const [was, is] = [valueAt(before, key), valueAt(after, key)];
    if (!oldKeys.has(key)) yield { op: "add", path, ...is };
    else if (!was.$exact && !is.$exact) yield* compare(was.value, is.value, path);
    else if (stringifyJson(was) !== stringifyJson(is)) yield { op: "replace", path, ...is };
  }
}

/** Items that both arrays end with are left alone, so that one insertion or removal is one operation. */
function* compareArrays(before: unknown[], after: unknown[], path: string): Generator<Operation> {
  let [oldEnd, newEnd] = [before.length, after.length];
  while (
    oldEnd !== newEnd &&
    oldEnd > 0 &&
    newEnd > 0 &&
    compare(before[oldEnd - 1], after[newEnd - 1], "").next().done
  ) {
    oldEnd--;
    newEnd--;
  }
  for (let index = 0; index < newEnd; index++) {
    if (index < oldEnd) yield* compare(before[index], after[index], `${path}/${index}`);
    else yield { op: "add", path: `${path}/${index}`, value: after[index] };
  }
  while (oldEnd > newEnd) yield { op: "remove", path: `${path}/${--oldEnd}` };
}

function* compare(before: unknown, after: unknown, path: string): Generator<Operation> {
  if (before === after) return;
  if (isRecord(before) && isRecord(after)) yield* compareObjects(before, after, path);
  else if (Array.isArray(before) && Array.isArray(after)) yield* compareArrays(before, after, path);
  else yield { op: "replace", path, value: after };
}

/** The JSON Patch between two results of `parseJson`, as text; undefined if they are equal. */
export function jsonPatch(before: object, after: object): string | undefined {
  const operations = [...compare(before, after, "")];
  return operations.length > 0 ? stringifyJson(operations) : undefined;
}
