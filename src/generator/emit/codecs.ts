// A module's protobuf codecs.
import { withoutNull } from "../model/queries.js";
import type { Alias, Reference, Struct } from "../model/types.js";
import type { Usage } from "../model/usage.js";
import { printFieldTable } from "./field-tables.js";
import type { Context } from "./imports.js";
import { copyName, inlinedBuiltIns } from "./inlined.js";
import { codecName, layoutsOf, shapeOf, type Layout } from "./layout.js";
import { printRead } from "./read-field.js";
import { quote } from "./syntax.js";
import { printSparseWrite, printWrite } from "./write-field.js";

export const codecLegend: string[] = [
  "A tag is a field's number times 8 plus its wire type (0 varint, 1 double, 2 length-delimited): 18 is field 2, with a",
  'length. A shape, as in enter(expected, "s.m"), has a letter for each field number from 1: v varint, d double,',
  "s length-delimited, m message, r repeated length-delimited, p repeated varint, and a dot for no such field.",
];

/** A schema has dozens of fields and sets a few, at each of its thousands of nodes. */
const isSparse = (struct: Struct, layouts: Layout[]): boolean =>
  layouts.some(({ element }) => (withoutNull(element) as Reference).name === struct.name);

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

const printStructCodecs = (struct: Struct, type: string, isInlined: boolean, context: Context): string[] =>
  [printDecoder, printEncoder].map((print) => print(struct, layoutsOf(struct), type, isInlined, context));

/**
 * A decoder and an encoder per message: straight-line code in field order. A struct's table follows its codecs, where
 * the same field names compress best.
 */
export function printCodecs(context: Context, { reached, inlined }: Usage): string[] {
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
        : [
            ...printStructCodecs(declaration, type, inlined.has(declaration), context),
            printFieldTable(declaration, context),
          ];
    return { shape: shapeOf(layoutsOf(declaration)), functions: functions.map((code) => `export ${code}`) };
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
