import { GeneratorError } from "../error.js";
import type { Declaration, Field, Model, Module, Reference, Scalar, Struct, Type } from "./types.js";

export type Resolve = (reference: Reference) => Declaration | undefined;

export function resolver(modules: Module[]): Resolve {
  const index = new Map(
    modules.map(({ path, declarations }) => [path, new Map(declarations.map((each) => [each.name, each]))]),
  );
  return ({ module, name }) => index.get(module)?.get(name);
}

export const scalar = (name: Scalar): Type => ({ form: "scalar", scalar: name });

export const withoutNull = (type: Type): Type => (type.form === "nullable" ? type.type : type);

/** The scalars, literals and references that a type is made of. */
export function leavesOf(type: Type): Type[] {
  switch (type.form) {
    case "list":
      return leavesOf(type.item);
    case "map":
      return leavesOf(type.value);
    case "nullable":
      return leavesOf(type.type);
    case "union":
      return type.members.flatMap(leavesOf);
    default:
      return [type];
  }
}

export const referencesIn = (type: Type): Reference[] => leavesOf(type).filter((leaf) => leaf.form === "reference");

export const typesIn = (declaration: Declaration): Type[] =>
  declaration.form === "alias" ? [declaration.type] : declaration.fields.map((field) => field.type);

/** A struct's fields as JSON shows them, with inlined structs flattened. */
export function jsonFields(struct: Struct, resolve: Resolve): Field[] {
  return struct.fields.flatMap((field) => {
    if (!field.wire?.inline) return [field];
    const inlined = jsonFields(resolve(field.type as Reference) as Struct, resolve);
    // Behind a nil pointer, JSON shows none of them.
    return field.wire.pointer ? inlined.map((each) => ({ ...each, required: false, mustBeGiven: false })) : inlined;
  });
}

/** The model cut down to some modules and those that they need. */
export function withModules(model: Model, isWanted: (module: Module) => boolean): Model {
  const kept = new Set(model.modules.filter(isWanted));
  for (const { declarations } of kept) {
    const needed = new Set(
      declarations
        .flatMap(typesIn)
        .flatMap(leavesOf)
        .map((leaf) => (leaf.form === "reference" ? leaf.module : leaf.form === "scalar" && leaf.enumeration?.module)),
    );
    for (const module of model.modules) if (needed.has(module.path)) kept.add(module);
  }
  return { ...model, modules: model.modules.filter((module) => kept.has(module)) };
}

/** `rbac`, `rbac/v1`, `rbac.authorization.k8s.io` and `rbac.authorization.k8s.io/v1`. */
function namesOf({ path, declarations }: Module): string[] {
  const facts = declarations.flatMap((each) =>
    each.form === "struct" && each.kind && !each.kind.facts.unversioned ? [each.kind.facts] : [],
  );
  return [path, path.split("/")[0]!, ...facts.flatMap(({ group, apiVersion }) => [group, apiVersion])];
}

export function withGroups(model: Model, groups: string[]): Model {
  const unknown = groups.find((group) => !model.modules.some((module) => namesOf(module).includes(group)));
  if (unknown !== undefined) {
    const known = new Set(model.modules.map(({ path }) => path.split("/")[0]));
    throw new GeneratorError(
      `${model.source} has no group ${JSON.stringify(unknown)}; it has ${[...known].join(", ")}`,
    );
  }
  return withModules(model, (module) => namesOf(module).some((name) => groups.includes(name)));
}

export const kindsIn = (declarations: Declaration[]): Struct[] =>
  declarations.filter((each): each is Struct => each.form === "struct" && each.kind !== undefined);
