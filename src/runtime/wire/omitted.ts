// Messages that protobuf writes, but that Go's JSON leaves out.
import { isRecord } from "../records.js";
import { nonZeroCount } from "./non-zero.js";
import type { Read } from "./read.js";

/** A tag that no field has, so that a reader gives Go's zero. */
const noTag = -1;

/** For `omitzero` on a struct: reads it, and gives `undefined` if it equals the struct's zero. */
export function readUnlessZero<T>(expected: number, read: Read<T>): T | undefined {
  const before = nonZeroCount;
  const value = read(expected);
  if (isRecord(value) && nonZeroCount !== before) return value;
  return JSON.stringify(value) === JSON.stringify(read(noTag)) ? undefined : value;
}

/** For `omitempty` on a list or a map that protobuf wraps in a message. */
export const unlessEmpty = <T extends object>(collection: T): T | undefined =>
  Object.keys(collection).length > 0 ? collection : undefined;
