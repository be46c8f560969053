// Libraries that compare JSON would miss or round the integers past 2^53.
import { exactJson, isRecord, toExact, type Fields } from "kubewire/runtime";
import { pointerTo } from "../core/objects/values.js";

interface Operation {
  op: "add" | "remove" | "replace";
  path: string;
  value?: unknown;
}

/** RFC 6901, section 3. */
const pointer = (parent: string, key: string): string => parent + pointerTo([key]);

function* compareObjects(before: Fields, after: Fields, parent: string): Generator<Operation> {
  for (const key in before) if (!Object.hasOwn(after, key)) yield { op: "remove", path: pointer(parent, key) };
  for (const [key, value] of Object.entries(after)) {
    if (Object.hasOwn(before, key)) yield* compare(before[key], value, pointer(parent, key));
    else yield { op: "add", path: pointer(parent, key), value };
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
  const operations = [...compare(toExact(before), toExact(after), "")];
  return operations.length > 0 ? exactJson(operations) : undefined;
}
