// How each field lies on the wire, and which functions read and write it.
import { withoutNull } from "../model/queries.js";
import type { Declaration, Field, Reference, Scalar, Type, Wire } from "../model/types.js";
import { wirePath, type Context } from "./imports.js";
import { quote } from "./syntax.js";

interface ScalarCodec {
  /** The runtime has `read<name>` and `write<name>`. */
  name: string;
  /** In place of `write<name>`: makes the writer from the parent and the key. */
  makeWriter?: string;
  wireType: 0 | 1 | 2;
  /** May hold integers past 2^53, whose digits go in the parent. */
  exact?: true;
  /** Reads as text, but may be given as such an integer. */
  takesDigits?: true;
  /** JSON can show it as `null`, although its type does not say so on its own. */
  takesNull?: true;
  /** Go's zero is not what JavaScript takes for false: `"0s"` is a zero Duration, and `""` is no zero IntOrString. */
  comparesWithZero?: true;
  /** Its codec takes the parent and sets the property itself. */
  lazy?: true;
}

export const scalarCodecs: Record<Scalar, ScalarCodec> = {
  string: { name: "String", wireType: 2 },
  boolean: { name: "Boolean", wireType: 0 },
  int32: { name: "Int32", wireType: 0 },
  int64: { name: "Int64", wireType: 0, exact: true },
  uint32: { name: "Uint32", wireType: 0 },
  uint64: { name: "Uint64", wireType: 0, exact: true },
  double: { name: "Double", wireType: 1 },
  bytes: { name: "Bytes", wireType: 2, takesNull: true },
  time: { name: "Time", wireType: 2 },
  microTime: { name: "MicroTime", wireType: 2 },
  duration: { name: "Duration", wireType: 2, comparesWithZero: true },
  quantity: { name: "Quantity", wireType: 2, takesDigits: true, comparesWithZero: true },
  intOrString: { name: "IntOrString", wireType: 2, comparesWithZero: true },
  json: { name: "Json", wireType: 2, exact: true, takesNull: true },
  rawExtension: { name: "RawExtension", makeWriter: "rawExtensionWriter", wireType: 2, exact: true, takesNull: true },
  runtimeUnknown: {
    name: "RuntimeUnknown",
    makeWriter: "runtimeUnknownWriter",
    wireType: 2,
    exact: true,
    takesNull: true,
  },
  fieldsV1: { name: "FieldsV1", wireType: 2, lazy: true },
  stringList: { name: "StringList", wireType: 2 },
};

/** A field, taken apart for printing. */
export interface Layout extends Wire {
  name: string;
  field: Field;
  /** The runtime has `read<collection>` and `write<collection>`. */
  collection: "List" | "Map" | "ValueMap" | undefined;
  /** The type of the field, or of each of its elements. */
  element: Type;
  scalar: ScalarCodec | undefined;
  tag: number;
}

function collectionOf(type: Type, scalar: ScalarCodec | undefined): Layout["collection"] {
  if (type.form !== "map") return type.form === "list" ? "List" : undefined;
  return scalar?.exact || scalar?.wireType === 0 ? "ValueMap" : "Map";
}

function layoutOf(field: Field): Layout {
  const type = withoutNull(field.type);
  const element = type.form === "list" ? type.item : type.form === "map" ? type.value : type;
  const bare = withoutNull(element);
  const scalar = bare.form === "scalar" ? scalarCodecs[bare.scalar] : undefined;
  const collection = collectionOf(type, scalar);
  const wireType = type.form === "map" ? 2 : (scalar?.wireType ?? 2);
  return {
    ...field.wire!,
    name: field.name,
    field,
    collection,
    element,
    scalar,
    tag: field.wire!.number * 8 + wireType,
  };
}

/** A struct's fields in the order in which Go writes them. */
export const layoutsOf = (declaration: Declaration): Layout[] =>
  declaration.form === "struct" ? declaration.fields.map(layoutOf).sort((a, b) => a.number - b.number) : [];

/** The function that reads or writes a type, with the import that it needs. */
export function codecName(direction: "read" | "write", type: Type, { imports, module }: Context): string {
  const bare = withoutNull(type);
  if (bare.form === "scalar") return imports.runtime(direction + scalarCodecs[bare.scalar].name);
  const target = bare as Reference;
  const name = `${direction === "read" ? "decode" : "encode"}${target.name}`;
  return target.module === module.path
    ? name
    : `${imports.module(target.module, false, wirePath(target.module))}.${name}`;
}

/** The literal of a message's `Shape`, which the runtime's cursor.ts describes. */
export function shapeOf(layouts: Layout[]): string {
  const letters = Array<string>(layouts.at(-1)?.number ?? 0).fill(".");
  for (const { number, collection, scalar, tag } of layouts) {
    letters[number - 1] = collection ? (tag & 7 ? "r" : "p") : scalar ? "vds"[scalar.wireType]! : "m";
  }
  return quote(letters.join(""));
}
