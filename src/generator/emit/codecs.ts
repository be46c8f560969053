import { keyBits } from "kubewire/runtime";
import { jsonFields, withoutNull } from "../model/queries.js";
import type { Alias, Declaration, Field, Reference, Scalar, Struct, Type, Wire } from "../model/types.js";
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
  /** Go's zero is not what JavaScript takes for false: `"0s"` is a zero Duration, and `""` is no zero IntOrString. */
  comparesWithZero?: true;
  /** Its codec takes the parent and sets the property itself. */
  lazy?: true;
}

const scalarCodecs: Record<Scalar, ScalarCodec> = {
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

export function codecName(direction: "read" | "write", type: Type, { imports, module }: Context): string {
  const bare = withoutNull(type);
  if (bare.form === "scalar") return imports.runtime(direction + scalarCodecs[bare.scalar].name);
  const target = bare as Reference;
  const name = `${direction === "read" ? "decode" : "encode"}${target.name}`;
  return target.module === module.path
    ? name
    : `${imports.module(target.module, false, wirePath(target.module))}.${name}`;
}

/**
 * The codec of an inlined struct works on its parent's object. kubewire's own codecs cannot all do that, so a module
 * that inlines a built-in struct has its own copy of that one codec, named after this.
 */
const copyName = ({ module, name }: Reference): string => `_${module.replace(/\W/g, "_")}_${name}`;

function inlinedCodecName(direction: "read" | "write", target: Reference, context: Context): string {
  if (context.imports.isOwn(target.module)) return codecName(direction, target, context);
  return `${direction === "read" ? "decode" : "encode"}${copyName(target)}`;
}

/** The built-in structs that some of these structs inline, directly or through each other. */
function inlinedBuiltIns(structs: Struct[], context: Context): Reference[] {
  const references = structs
    .flatMap(({ fields }) => fields.filter(({ wire }) => wire!.inline).map(({ type }) => type as Reference))
    .filter(({ module }) => !context.imports.isOwn(module));
  if (references.length === 0) return [];
  const deeper = inlinedBuiltIns(
    references.map((each) => context.resolve(each) as Struct),
    context,
  );
  return [...new Map([...references, ...deeper].map((each) => [copyName(each), each])).values()];
}

export const codecLegend: string[] = [
  "A tag is a field's number times 8 plus its wire type (0 varint, 1 double, 2 length-delimited): 18 is field 2, with a",
  'length. A shape, as in enter(expected, "s.m"), has a letter for each field number from 1: v varint, d double,',
  "s length-delimited, m message, r repeated length-delimited, p repeated varint, and a dot for no such field.",
];

export function shapeOf(layouts: Layout[]): string {
  const letters = Array<string>(layouts.at(-1)?.number ?? 0).fill(".");
  for (const { number, collection, scalar, tag } of layouts) {
    letters[number - 1] = collection ? (tag & 7 ? "r" : "p") : scalar ? "vds"[scalar.wireType]! : "m";
  }
  return quote(letters.join(""));
}

const unknownKey = ({ name }: Layout): string => quote(`$unknown:${name}`);

function printInlinedRead(layout: Layout, context: Context): string {
  const { tag, element, pointer } = layout;
  const call = `${inlinedCodecName("read", element as Reference, context)}(${tag}, object${pointer ? " as never" : ""}, ${unknownKey(layout)});`;
  return pointer ? `if (${context.imports.runtime("tag")} === ${tag}) ${call}` : call;
}

function printInlinedWrite(layout: Layout, context: Context): string {
  const target = layout.element as Reference;
  const call = `${inlinedCodecName("write", target, context)}(${layout.number}, object, undefined, ${unknownKey(layout)})`;
  if (!layout.pointer) return call;
  // Go's JSON reader allocates the struct when it meets one of the struct's keys.
  const keys = jsonFields(context.resolve(target) as Struct, context.resolve).map(({ name }) => name);
  const tests = [...keys.map((key) => `${member("object", key)} !== undefined`), `${unknownKey(layout)} in object`];
  return `(${tests.join(" || ")} ? ${call} : 0)`;
}

/** Prints the expression that reads a field's whole value. `tag` is the expression for its tag. */
function printValue({ name, collection, element, scalar }: Layout, tag: string | number, context: Context): string {
  const read = codecName("read", element, context);
  const holder = `, object, ${quote(name)}`;
  if (!collection) return `${read}(${tag}${scalar?.exact ? holder : ""})`;
  const rest = collection === "ValueMap" ? `, ${16 + scalar!.wireType}${holder}` : scalar?.exact ? holder : "";
  return `${context.imports.runtime(`read${collection}`)}(${read}${rest})`;
}

/** Prints the statement that reads a field which JSON leaves out when it is nil, empty or zero. */
function printOmittedRead(layout: Layout, context: Context): string {
  const { name, tag, collection, element, scalar, pointer, showsEmpty } = layout;
  const { imports } = context;
  const target = member("object", name);
  const ifTruthy = (value: string): string => `if ((value = ${value})) ${target} = value;`;
  const isWrapped = scalar === scalarCodecs.stringList || isWrappedCollection(element, context);
  if (!collection && !showsEmpty) {
    // `omitempty` drops empty bytes, lists and maps as well as nil ones.
    if (scalar === scalarCodecs.bytes) return ifTruthy(printValue(layout, tag, context));
    if (isWrapped) return ifTruthy(`${imports.runtime("unlessEmpty")}(${printValue(layout, tag, context)})`);
  }
  // After a test of the tag, its name compresses better than its number again.
  if (collection || pointer)
    return `if (${imports.runtime("tag")} === ${tag}) ${target} = ${printValue(layout, "tag", context)};`;
  if (scalar && !scalar.takesNull && !scalar.comparesWithZero) return ifTruthy(printValue(layout, tag, context));
  const read = scalar?.exact
    ? `(expected) => ${printValue(layout, "expected", context)}`
    : codecName("read", element, context);
  return `if ((value = ${imports.runtime("readUnlessZero")}(${tag}, ${read})) !== undefined) ${target} = value;`;
}

function isWrappedCollection(type: Type, { resolve }: Context): boolean {
  const declaration = type.form === "reference" ? resolve(type) : undefined;
  return declaration?.form === "alias" && Boolean(declaration.codec?.name.startsWith("Wrapped"));
}

export function printRead(layout: Layout, context: Context): string {
  const { name, tag, collection, element, scalar, pointer, whenZero, inline } = layout;
  const isNext = (): string => `${context.imports.runtime("tag")} === ${tag}`;
  const target = member("object", name);
  if (inline) return printInlinedRead(layout, context);
  if (scalar?.lazy) return `if (${isNext()}) ${codecName("read", element, context)}(${tag}, object);`;
  if (whenZero === "omit") return printOmittedRead(layout, context);
  if (!collection && !pointer) return `${target} = ${printValue(layout, tag, context)};`;
  // A list that validation keeps non-empty is still `null` in a bookmark, as in JSON.
  const nil = whenZero === "empty-list" ? "[]" : layout.field.type.form === "nullable" ? "null" : "null!";
  return `${target} = ${isNext()} ? ${printValue(layout, "tag", context)} : ${nil};`;
}

/** A schema has dozens of fields and sets a few, at each of its thousands of nodes. */
const isSparse = (struct: Struct, layouts: Layout[]): boolean =>
  layouts.some(({ element }) => (withoutNull(element) as Reference).name === struct.name);

/** In a sparse message, a field is looked up only if its bit is in `keys`. */
function printSparseWrite(layout: Layout, context: Context): string {
  if (layout.inline) return printWrite(layout, context);
  const mayBeSet = `keys & ${keyBits({ [layout.name]: true })}`;
  return layout.pointer || layout.collection
    ? `(${mayBeSet} && ${printWrite(layout, context)})`
    : printWrite(layout, context, `${mayBeSet} ? ${member("object", layout.name)} : undefined`);
}

function printWrite(layout: Layout, context: Context, value = member("object", layout.name)): string {
  const { name, number, collection, element, scalar, pointer, inline } = layout;
  const { imports } = context;
  if (inline) return printInlinedWrite(layout, context);
  const write = scalar?.makeWriter
    ? `${imports.runtime(scalar.makeWriter)}(object, ${quote(name)})`
    : codecName("write", element, context);
  const needsDigits = (scalar?.exact || scalar?.takesDigits) && (!collection || collection === "List");
  const kept = needsDigits ? `, ${imports.runtime("exactDigits")}(object, ${quote(name)})` : "";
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

function printAliasCodecs({ name, codec }: Alias, type: string, context: Context): string[] {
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

export const layoutsOf = (declaration: Declaration): Layout[] =>
  declaration.form === "struct" ? declaration.fields.map(layoutOf).sort((a, b) => a.number - b.number) : [];

const printStructCodecs = (struct: Struct, type: string, isInlined: boolean, context: Context): string[] =>
  [printDecoder, printEncoder].map((print) => print(struct, layoutsOf(struct), type, isInlined, context));

/**
 * A decoder and an encoder per message: straight-line code in field order. `printTable` gives what follows a struct's
 * codecs, where the same field names compress best.
 */
export function printCodecs(
  context: Context,
  { reached, inlined }: Usage,
  printTable: (struct: Struct, context: Context) => string,
): string[] {
  const { module, imports, resolve } = context;
  const typeOf = (path: string, name: string): string => `${imports.module(path, true)}.${name}`;
  const declarations = module.declarations.filter(
    (each) => reached.has(each) && (each.form === "struct" || each.codec),
  );
  const codecs = declarations.map((declaration) => {
    const type = typeOf(module.path, declaration.name);
    const functions =
      declaration.form === "alias"
        ? printAliasCodecs(declaration, type, context)
        : printStructCodecs(declaration, type, inlined.has(declaration), context);
    return {
      shape: shapeOf(layoutsOf(declaration)),
      functions: [...functions, ...(declaration.form === "struct" ? [printTable(declaration, context)] : [])].map(
        (code) => `export ${code}`,
      ),
    };
  });
  const structs = declarations.filter((each) => each.form === "struct");
  const copies = inlinedBuiltIns(structs, context).flatMap((each) =>
    printStructCodecs(
      { ...(resolve(each) as Struct), name: copyName(each) },
      typeOf(each.module, each.name),
      true,
      context,
    ),
  );
  // Side by side, like codecs compress better.
  codecs.sort((a, b) => Number(a.shape > b.shape) - Number(a.shape < b.shape));
  return [...codecs.flatMap(({ functions }) => functions), ...copies];
}
