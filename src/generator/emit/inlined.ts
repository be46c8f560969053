// Structs that protobuf nests, but whose fields JSON shows in the parent.
import { jsonFields } from "../model/queries.js";
import type { Reference, Struct } from "../model/types.js";
import type { Context } from "./imports.js";
import { codecName, type Layout } from "./layout.js";
import { member, quote } from "./syntax.js";

/**
 * The codec of an inlined struct works on its parent's object. kubewire's own codecs cannot all do that, so a module
 * that inlines a built-in struct has its own copy of that one codec, named after this.
 */
export const copyName = ({ module, name }: Reference): string => `_${module.replace(/\W/g, "_")}_${name}`;

function inlinedCodecName(direction: "read" | "write", target: Reference, context: Context): string {
  if (context.imports.isOwn(target.module)) return codecName(direction, target, context);
  return `${direction === "read" ? "decode" : "encode"}${copyName(target)}`;
}

/** The built-in structs that some of these structs inline, directly or through each other. */
export function inlinedBuiltIns(structs: Struct[], context: Context): Reference[] {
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

/** Where the parent keeps the inlined struct's unknown fields. */
const unknownKey = ({ name }: Layout): string => quote(`$unknown:${name}`);

export function printInlinedRead(layout: Layout, context: Context): string {
  const { tag, element, pointer } = layout;
  const call = `${inlinedCodecName("read", element as Reference, context)}(${tag}, object${pointer ? " as never" : ""}, ${unknownKey(layout)});`;
  return pointer ? `if (${context.imports.runtime("tag")} === ${tag}) ${call}` : call;
}

export function printInlinedWrite(layout: Layout, context: Context): string {
  const target = layout.element as Reference;
  const call = `${inlinedCodecName("write", target, context)}(${layout.number}, object, undefined, ${unknownKey(layout)})`;
  if (!layout.pointer) return call;
  // Go's JSON reader allocates the struct when it meets one of the struct's keys.
  const keys = jsonFields(context.resolve(target) as Struct, context.resolve).map(({ name }) => name);
  const tests = [...keys.map((key) => `${member("object", key)} !== undefined`), `${unknownKey(layout)} in object`];
  return `(${tests.join(" || ")} ? ${call} : 0)`;
}
