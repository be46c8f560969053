// The statement that reads one field, so that the object shows what Go's JSON shows.
import { isBound } from "kubewire/runtime";
import type { Type } from "../model/types.js";
import type { Context } from "./imports.js";
import { printInlinedRead } from "./inlined.js";
import { codecName, scalarCodecs, type Layout } from "./layout.js";
import { member, quote } from "./syntax.js";

/** Prints the expression that reads a field's whole value. `tag` is the expression for its tag. */
function printValue({ name, collection, element, scalar }: Layout, tag: string | number, context: Context): string {
  const read = codecName("read", element, context);
  const holder = `, object, ${quote(name)}`;
  const keepsDigits = scalar?.exact || (scalar === scalarCodecs.double && !isBound(name));
  if (!collection) return `${read}(${tag}${keepsDigits ? holder : ""})`;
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
