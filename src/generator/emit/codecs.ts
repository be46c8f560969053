import { keyBits } from "kubewire/runtime";
import { withoutNull } from "../model/queries.js";
import type { Alias, Field, Reference, Scalar, Struct, Type, Wire } from "../model/types.js";
import type { Usage } from "../model/usage.js";
import { wirePath, type Context } from "./imports.js";
import { member, quote } from "./syntax.js";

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
  /** Its codec takes the parent and sets the property itself. */
  lazy?: true;
}

const scalarCodecs: Record<Scalar, ScalarCodec> = {
  string: { name: "String", wireType: 2 },
  boolean: { name: "Boolean", wireType: 0 },
  int32: { name: "Int32", wireType: 0 },
  int64: { name: "Int64", wireType: 0, exact: true },
  double: { name: "Double", wireType: 1 },
  bytes: { name: "Bytes", wireType: 2, takesNull: true },
  time: { name: "Time", wireType: 2 },
  microTime: { name: "MicroTime", wireType: 2 },
  duration: { name: "Duration", wireType: 2 },
  quantity: { name: "Quantity", wireType: 2, takesDigits: true },
  intOrString: { name: "IntOrString", wireType: 2 },
  json: { name: "Json", wireType: 2, exact: true, takesNull: true },
  rawExtension: { name: "RawExtension", makeWriter: "rawExtensionWriter", wireType: 2, exact: true, takesNull: true },
  fieldsV1: { name: "FieldsV1", wireType: 2, lazy: true },
  stringList: { name: "StringList", wireType: 2 },
};

/** A field, taken apart for printing. */
interface Layout extends Wire {
  name: string;
  field: Field;
  collection: "List" | "Map" | undefined;
  /** The type of the field, or of each of its elements. */
  element: Type;
  scalar: ScalarCodec | undefined;
  tag: number;
}

function layoutOf(field: Field): Layout {
  const type = withoutNull(field.type);
  const element = type.form === "list" ? type.item : type.form === "map" ? type.value : type;
  const bare = withoutNull(element);
  const scalar = bare.form === "scalar" ? scalarCodecs[bare.scalar] : undefined;
  const collection = type.form === "list" ? "List" : type.form === "map" ? "Map" : undefined;
  const wireType = collection === "Map" ? 2 : (scalar?.wireType ?? 2);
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

function codecName(direction: "read" | "write", type: Type, { imports, module }: Context): string {
  const bare = withoutNull(type);
  if (bare.form === "scalar") return imports.runtime(direction + scalarCodecs[bare.scalar].name);
  const target = bare as Reference;
  const name = `${direction === "read" ? "decode" : "encode"}${target.name}`;
  return target.module === module.path ? name : `${imports.generated(wirePath(target.module), false)}.${name}`;
}

export const codecLegend: string[] = [
  "A tag is a field's number times 8 plus its wire type (0 varint, 1 double, 2 length-delimited): 18 is field 2, with a",
  'length. A shape, as in enter(expected, "s.m"), has a letter for each field number from 1: v varint, d double,',
  "s length-delimited, m message, r repeated length-delimited, p repeated varint, and a dot for no such field.",
];

function shapeOf(layouts: Layout[]): string {
  const letters = Array<string>(layouts.at(-1)?.number ?? 0).fill(".");
  for (const { number, collection, scalar, tag } of layouts) {
    letters[number - 1] = collection ? (tag & 7 ? "r" : "p") : scalar ? "vds"[scalar.wireType]! : "m";
  }
  return quote(letters.join(""));
}

const unknownKey = ({ name }: Layout): string => quote(`$unknown:${name}`);

function printRead(layout: Layout, context: Context): string {
  const { name, tag, collection, element, scalar, pointer, whenZero, inline } = layout;
  const { imports } = context;
  const read = codecName("read", element, context);
  const target = member("object", name);
  const isNext = (): string => `${imports.runtime("tag")} === ${tag}`;
  const holder = scalar?.exact ? `, object, ${quote(name)}` : "";
  if (inline) return `${read}(${tag}, object, ${unknownKey(layout)});`;
  if (scalar?.lazy) return `if (${isNext()}) ${read}(${tag}, object);`;
  // `omitempty` drops empty bytes as well as nil ones.
  const canBeNil = collection || (pointer && !(whenZero === "omit" && scalar === scalarCodecs.bytes));
  // After a test of the tag, its name compresses better than its number again.
  const value = collection
    ? `${imports.runtime(`read${collection}`)}(${read}${holder})`
    : `${read}(${canBeNil ? "tag" : tag}${holder})`;
  if (whenZero !== "omit") {
    if (!canBeNil) return `${target} = ${value};`;
    // A list that validation keeps non-empty is still `null` in a bookmark, as in JSON.
    const nil = whenZero === "empty-list" ? "[]" : layout.field.type.form === "nullable" ? "null" : "null!";
    return `${target} = ${isNext()} ? ${value} : ${nil};`;
  }
  if (canBeNil) return `if (${isNext()}) ${target} = ${value};`;
  return `if ((value = ${value})) ${target} = value;`;
}

/** A schema has dozens of fields and sets a few, at each of its thousands of nodes. */
const isSparse = (struct: Struct, layouts: Layout[]): boolean =>
  layouts.some(({ element }) => (withoutNull(element) as Reference).name === struct.name);

/** In a sparse message, a field is looked up only if its bit is in `keys`. */
function printSparseWrite(layout: Layout, context: Context): string {
  const mayBeSet = `keys & ${keyBits({ [layout.name]: true })}`;
  return layout.pointer || layout.collection
    ? `(${mayBeSet} && ${printWrite(layout, context)})`
    : printWrite(layout, context, `${mayBeSet} ? ${member("object", layout.name)} : undefined`);
}

function printWrite(layout: Layout, context: Context, value = member("object", layout.name)): string {
  const { name, number, collection, element, scalar, pointer, inline } = layout;
  const { imports } = context;
  const write = scalar?.makeWriter
    ? `${imports.runtime(scalar.makeWriter)}(object, ${quote(name)})`
    : codecName("write", element, context);
  const needsDigits = scalar?.exact || (scalar?.takesDigits && collection !== "Map");
  const kept = needsDigits ? `, ${imports.runtime("exactDigits")}(object, ${quote(name)})` : "";
  if (inline) return `${write}(${number}, object, undefined, ${unknownKey(layout)})`;
  if (scalar?.lazy) return `${write}(${number}, object)`;
  if (collection) {
    const takesNull = Boolean(element.form === "nullable" || scalar?.takesNull);
    return `${imports.runtime(`write${collection}`)}(${number}, ${value}, ${write}${takesNull || kept ? `, ${takesNull}` : ""}${kept})`;
  }
  return pointer
    ? `${imports.runtime("writeOptional")}(${number}, ${value}, ${write}${kept})`
    : `${write}(${number}, ${value}${kept})`;
}

function printDecoder(struct: Struct, layouts: Layout[], type: string, isInlined: boolean, context: Context): string {
  const { imports } = context;
  const takesObject = isInlined || struct.kind;
  const reads = layouts.map((layout) => printRead(layout, context));
  const parameters = [
    "expected: number",
    ...(takesObject ? [`object = {} as ${type}`] : []),
    ...(isInlined ? ["unknownKey?: string"] : []),
  ];
  const body = [
    ...(takesObject ? [] : [`const object = {} as ${type};`]),
    ...(reads.some((line) => line.startsWith("if ((value")) ? ["let value;"] : []),
    `${imports.runtime("enter")}(expected, ${shapeOf(layouts)});`,
    ...reads,
    `return ${imports.runtime("leave")}(object${isInlined ? ", unknownKey" : ""});`,
  ];
  return `function decode${struct.name}(${parameters.join(", ")}): ${type} {\n  ${body.join("\n  ")}\n}`;
}

function printEncoder(struct: Struct, layouts: Layout[], type: string, isInlined: boolean, context: Context): string {
  const { imports } = context;
  const facts = struct.kind?.facts;
  const apiVersion = facts && !facts.unversioned ? `, ${quote(facts.apiVersion)}` : "";
  const sparse = isSparse(struct, layouts);
  const terms = [
    ...(facts ? [`${imports.runtime("checkTypeMeta")}(object, ${quote(facts.kind)}${apiVersion})`] : []),
    ...layouts.map((layout) => (sparse ? printSparseWrite : printWrite)(layout, context)),
  ];
  return [
    `function encode${struct.name}(field: number, value: unknown${isInlined ? ", _kept?: string[], unknownKey?: string" : ""}): number {`,
    `  const object = ${imports.runtime("open")}<${type}>(field, value);`,
    ...(sparse ? [`  const keys = ${imports.runtime("keyBits")}(object);`] : []),
    `  return ${imports.runtime("close")}(`,
    "    object,",
    `    ${terms.join(" +\n    ") || 0},`,
    ...(isInlined ? ["    unknownKey,"] : []),
    "  );",
    "}",
  ].join("\n");
}

function printUnionCodecs({ name, codec }: Alias, type: string, context: Context): string[] {
  if (!codec) return [];
  const call = (direction: "read" | "write", args: string): string => {
    const members = codec.members.map((each) => codecName(direction, each, context));
    return `${context.imports.runtime(direction + codec.name)}(${args}, ${members.join(", ")})`;
  };
  const result = codec.name === "OneOrList" ? `${type} | null` : type;
  return [
    `function decode${name}(expected: number): ${result} {\n  return ${call("read", "expected")};\n}`,
    `function encode${name}(field: number, value: unknown): number {\n  return ${call("write", "field, value")};\n}`,
  ];
}

/** A decoder and an encoder per message: straight-line code in field order. */
export function printCodecs(context: Context, { reached, shared, inlined }: Usage): string[] {
  const { module, imports } = context;
  const codecs = module.declarations
    .filter((declaration) => reached.has(declaration))
    .map((declaration) => {
      const type = `${imports.generated(module.path, true)}.${declaration.name}`;
      const layouts =
        declaration.form === "struct" ? declaration.fields.map(layoutOf).sort((a, b) => a.number - b.number) : [];
      const functions =
        declaration.form === "alias"
          ? printUnionCodecs(declaration, type, context)
          : [printDecoder, printEncoder].map((print) =>
              print(declaration, layouts, type, inlined.has(declaration), context),
            );
      // Each export costs import time.
      return {
        shape: shapeOf(layouts),
        functions: functions.map((code) => (shared.has(declaration) ? `export ${code}` : code)),
      };
    });
  // Side by side, like codecs compress better.
  return codecs
    .sort((a, b) => Number(a.shape > b.shape) - Number(a.shape < b.shape))
    .flatMap(({ functions }) => functions);
}
