// Prints a `FieldTable` for each protobuf message. The runtime's field-table.ts says what the rows mean.
import type { Presence } from "kubewire/runtime";
import { withoutNull } from "../model/queries.js";
import type { Scalar, Struct, Type } from "../model/types.js";
import { wirePath, type Context } from "./imports.js";
import { codecName, layoutsOf, shapeOf, type Layout } from "./layout.js";
import { printRead } from "./read-field.js";
import { quote } from "./syntax.js";

export const fieldTableLegend: string[] = [
  "A table has a row for each letter of its shape: the JSON name, the type, what JSON shows if it is empty, the form.",
];

export const tableName = (message: string): string => `tableOf${message}`;

/** The scalars that JSON can show as an object. */
const freeFormScalars: Scalar[] = ["json", "rawExtension", "runtimeUnknown", "fieldsV1"];

function printRowType(type: Type, context: Context): string {
  const { imports, module, resolve } = context;
  const bare = withoutNull(type);
  if (bare.form === "reference" && resolve(bare)?.form === "struct") {
    const prefix = bare.module === module.path ? "" : `${imports.module(bare.module, false, wirePath(bare.module))}.`;
    return `{ table: ${prefix}${tableName(bare.name)} }`;
  }
  const read = codecName("read", type, context);
  return bare.form === "scalar" && !freeFormScalars.includes(bare.scalar) ? read : `{ read: ${read} }`;
}

/** Undefined where the decoder follows none of the common rules. */
function presenceOf(layout: Layout, { resolve }: Context): Presence | undefined {
  const { collection, scalar, pointer, whenZero, inline } = layout;
  if (inline) return pointer ? "optional" : "zero";
  if (scalar?.lazy || collection === "ValueMap") return undefined;
  if (whenZero !== "omit") return !collection && !pointer ? "zero" : whenZero === "empty-list" ? "[]" : "null";
  if (collection) return "optional";
  const element = withoutNull(layout.element);
  if (element.form === "reference") return pointer && resolve(element)?.form === "struct" ? "optional" : undefined;
  if (scalar!.takesNull || scalar!.name === "StringList") return undefined;
  return pointer ? "optional" : scalar!.comparesWithZero ? undefined : "omit";
}

/** The decoder's own statement for a field, as a function. */
function printOwnRule(layout: Layout, context: Context): string {
  const statement = printRead(layout, context);
  return `(object) => { ${statement.startsWith("if ((value") ? "let value; " : ""}${statement} }`;
}

function printRow(layout: Layout, context: Context): string {
  const { name, element, inline, collection } = layout;
  const presence = presenceOf(layout, context);
  const form = inline ? "inline" : collection && (collection === "List" ? "list" : "map");
  const cells = [quote(name), printRowType(element, context)];
  if (form || presence !== "optional") cells.push(presence ? quote(presence) : printOwnRule(layout, context));
  if (form) cells.push(quote(form));
  return `[${cells.join(", ")}]`;
}

/** A function, because declaring one costs an import far less than building an object. */
export function printFieldTable(struct: Struct, context: Context): string {
  const layouts = layoutsOf(struct);
  return [
    `function ${tableName(struct.name)}(): ${context.imports.runtimeType("FieldTable")} {`,
    "  return {",
    `    read: decode${struct.name},`,
    `    shape: ${shapeOf(layouts)},`,
    ...(struct.kind ? ["    isKind: true,"] : []),
    "    fields: [",
    ...layouts.map((layout) => `      ${printRow(layout, context)},`),
    "    ],",
    "  };",
    "}",
  ].join("\n");
}
