// What the generator knows about a message's fields, as data. The codecs do not read it; `select` and `hasField` do.
import type { Fields } from "./records.js";
import type { Shape } from "./wire/cursor.js";

/** Reads the value under a tag. What the value cannot hold, such as exact digits, goes into `holder` under `key`. */
export type ReadValue = (expected: number, holder: never, key: string) => unknown;

/** A protobuf message: its decoder and its fields. */
export interface FieldTable {
  /** Decodes the whole message under a tag. */
  read(expected: number): object;
  /** Which field numbers there are, and how each is encoded. */
  shape: Shape;
  /** Set for a kind, which in JSON also has `apiVersion` and `kind`. */
  isKind?: true;
  /** A row for each letter of `shape`, in the same order. */
  fields: FieldRow[];
}

/** A value that is a message. */
export interface Nested {
  /** Builds the message's table. */
  table(): FieldTable;
}

/** A value whose keys are not known beforehand, such as embedded JSON. */
export interface FreeForm {
  /** Decodes the value under a tag. */
  read: ReadValue;
}

/**
 * What JSON shows of a field that is empty.
 * - `omit`: nothing if the field is absent or zero, as with Go's `omitempty` on a plain value.
 * - `optional`: nothing if the field is absent, but a zero shows.
 * - `zero`, `null`, `[]`: that value if the field is absent.
 */
export type Presence = "omit" | "optional" | "zero" | "null" | "[]";

/** Reads a field that follows a rule of its own, such as Go's `omitzero`, and sets it on the object if JSON shows it. */
export type ReadField = (object: Fields) => void;

/**
 * One field. `name` is its name in JSON. `type` is that of the field, or of each item of a list or a map; a function
 * reads a value that has no keys. `presence` is `optional` by default. JSON shows the fields of an `inline` message in its parent.
 */
export type FieldRow = [
  name: string,
  type: ReadValue | FreeForm | Nested,
  presence?: Presence | ReadField,
  form?: "list" | "map" | "inline",
];
