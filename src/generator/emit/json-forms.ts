// The fields whose JSON needs more than the built-in parser and printer.
import type { Paths } from "kubewire/runtime";
import { jsonFields, kindsIn, leavesOf, withoutNull, type Resolve } from "../model/queries.js";
import type { Model, Scalar, Struct } from "../model/types.js";
import type { Imports } from "./imports.js";
import { literal, quote } from "./syntax.js";

function pathsTo(
  scalars: Scalar[],
  struct: Struct,
  resolve: Resolve,
  known = new Map<Struct, Paths | undefined>(),
): Paths | undefined {
  if (known.has(struct)) return known.get(struct);
  known.set(struct, undefined);
  const entries = jsonFields(struct, resolve).flatMap(({ name, type }): [string, Paths[string]][] => {
    const [leaf] = leavesOf(type);
    if (leaf?.form === "scalar" && scalars.includes(leaf.scalar))
      return [[name, withoutNull(type).form === "list" ? "list" : true]];
    // A path cannot pass through a map, whose keys are the user's.
    const inner = leaf?.form === "reference" && withoutNull(type).form !== "map" ? resolve(leaf) : undefined;
    const paths = inner?.form === "struct" && pathsTo(scalars, inner, resolve, known);
    return paths ? [[name, paths]] : [];
  });
  if (entries.length > 0) known.set(struct, Object.fromEntries(entries));
  return known.get(struct);
}

export function jsonFormsOf(struct: Struct, resolve: Resolve): { microTimes?: Paths; rawExtensions?: Paths } {
  const microTimes = pathsTo(["microTime"], struct, resolve);
  const rawExtensions = pathsTo(["rawExtension", "runtimeUnknown"], struct, resolve);
  return { ...(microTimes && { microTimes }), ...(rawExtensions && { rawExtensions }) };
}

/** The same for every resource, so that a kind from discovery is treated alike without loading its module. */
export function printJsonForms({ modules }: Model, resolve: Resolve, imports: Imports): string[] {
  const rows = modules
    .flatMap(({ declarations }) => kindsIn(declarations))
    .flatMap((struct) => {
      const [{ facts }, forms] = [struct.kind!, jsonFormsOf(struct, resolve)];
      const isNeeded = "plural" in facts && Object.keys(forms).length > 0;
      return isNeeded ? [`  ${quote(`${facts.apiVersion} ${facts.kind}`)}: ${literal(forms)},\n`] : [];
    });
  const paths = imports.runtimeType("Paths");
  return [
    `export const jsonForms: Record<string, { microTimes?: ${paths}; rawExtensions?: ${paths} }> = {\n${rows.join("")}};`,
  ];
}
