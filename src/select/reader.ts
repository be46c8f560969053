// Reads the selected fields of a protobuf message by its field table, and skips the others.
import {
  enter,
  leave,
  readList,
  readMap,
  skipFields,
  tag,
  tagsOf,
  type FieldRow,
  type Fields,
  type FieldTable,
  type Nested,
  type Presence,
} from "kubewire/runtime";
import { jsonRowsOf } from "../core/objects/fields.js";
import { projectionOf, type Tree } from "./tree.js";

/** Reads the message under a tag into a new object, or adds its fields to the given one. */
type ReadMessage = (expected: number, object?: Fields) => Fields;

type ReadValue = (expected: number, holder: Fields, key: string) => unknown;

/** How one selected field is read. */
interface Step {
  tag: number;
  key: string;
  /** Gives undefined if it has put the value into the holder itself. */
  read: ReadValue;
  presence: Presence;
}

function valueReader([, type, , form]: FieldRow, part: Tree | true): ReadValue {
  let read: ReadValue;
  if (typeof type === "function") read = type as ReadValue;
  else if ("read" in type) read = type.read as ReadValue;
  else {
    // A decoder's second parameter is not a holder, so it must get the tag alone.
    const readMessage = part === true ? type.table().read : messageReader(type.table(), part);
    read = (expected) => readMessage(expected);
  }
  if (form === "list") return (_, holder, key) => readList(read as never, holder, key);
  return form === "map" ? () => readMap(read as never) : read;
}

/** For a field that cannot be read in part, such as a map or embedded JSON: reads all of it, and then cuts it down. */
function wholeThenCut(row: FieldRow, part: Tree | true): ReadValue {
  const [, , presence] = row;
  const read = valueReader(row, true);
  const project = part === true ? undefined : projectionOf(part);
  return (expected, holder, key) => {
    const value = typeof presence === "function" ? void presence(holder) : read(expected, holder, key);
    // The original bytes of embedded JSON serve only for writing, and may hold what the selection leaves out.
    delete holder[`$raw:${key}`];
    return project ? project(value === undefined ? holder[key] : value) : value;
  };
}

/** Undefined for a field that is left out. */
function stepOf(fieldTag: number, row: FieldRow, tree: Tree): Step | undefined {
  const [key, type, rule = "optional", form] = row;
  // A field's own rule also decides what its absence shows as, so it must always run.
  const presence = typeof rule === "function" ? "zero" : rule;
  const step = (read: ReadValue): Step => ({ tag: fieldTag, key, read, presence });
  if (form === "inline") {
    const table = (type as Nested).table();
    if (!tree.keepsRest && !jsonRowsOf(table).some(([name]) => tree.fields.get(name))) return undefined;
    const readInto = messageReader(table, tree, `$unknown:${key}`);
    return step((expected, holder) => void readInto(expected, holder));
  }
  const part = tree.fields.get(key) ?? tree.keepsRest;
  if (!part) return undefined;
  const isFreeForm = "read" in type;
  const isDirect = !isFreeForm && typeof rule !== "function" && (part === true || form !== "map");
  return step(isDirect ? valueReader(row, part) : wholeThenCut(row, part));
}

/** `unknownKey` is where the object keeps the fields of a newer release, if the selection keeps the rest. */
export function messageReader(table: FieldTable, tree: Tree, unknownKey?: string): ReadMessage {
  const { shape } = table;
  const { keepsRest } = tree;
  const steps: Step[] = [];
  const isWanted = new Uint8Array(shape.length + 1).fill(Number(keepsRest));
  tagsOf(shape).forEach((fieldTag, index) => {
    const step = stepOf(fieldTag, table.fields[index]!, tree);
    if (step) steps.push(step);
    isWanted[fieldTag >> 3] = step ? 1 : 0;
  });
  return (expected, object = {}) => {
    enter(expected, shape);
    skipFields(isWanted, keepsRest);
    for (const step of steps) {
      const { key, presence } = step;
      if (tag === step.tag || presence === "zero") {
        const value = step.read(step.tag, object, key);
        if (presence === "omit" ? value : value !== undefined) object[key] = value;
        skipFields(isWanted, keepsRest);
      } else if (presence === "null") object[key] = null;
      else if (presence === "[]") object[key] = [];
    }
    leave(keepsRest ? object : undefined, unknownKey);
    return object;
  };
}
