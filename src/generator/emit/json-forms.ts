// The fields whose JSON needs more than the built-in parser and printer.
import { isBound, type Paths } from "kubewire/runtime";
import { jsonFields, kindsIn, leavesOf, withoutNull, type Resolve } from "../model/queries.js";
import type { Declaration, Model, Scalar, Struct, Type } from "../model/types.js";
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

/** The argument of `floatsAt`. The paths do not follow a type into itself. */
export function floatPathsOf(root: Struct, resolve: Resolve): Paths | undefined {
  const known = new Map<Declaration, Paths[string] | undefined>();
  function inType(type: Type): Paths[string] | undefined {
    const bare = withoutNull(type);
    if (bare.form === "list") return inType(bare.item);
    if (bare.form === "map") return inFields([{ name: "*", type: bare.value }]);
    if (bare.form === "union") return bare.members.map(inType).find(Boolean);
    if (bare.form !== "reference") return (bare.form === "scalar" && bare.scalar === "double") || undefined;
    const target = resolve(bare);
    if (target && !known.has(target)) {
      known.set(target, undefined);
      known.set(target, target.form === "alias" ? inType(target.type) : inFields(jsonFields(target, resolve)));
    }
    return target && known.get(target);
  }
  function inFields(fields: { name: string; type: Type }[]): Paths | undefined {
    const entries = fields.flatMap(({ name, type }): [string, Paths[string]][] => {
      const paths = inType(type);
      return !paths || (paths === true && isBound(name)) ? [] : [[name, paths]];
    });
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }
  return inFields(jsonFields(root, resolve));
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
