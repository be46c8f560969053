// A selection as a tree, and what it leaves of a value.
import {
  formatPath,
  fromExact,
  isRecord,
  KubewireError,
  mayKeepDigits,
  setOwn,
  toExact,
  typeName,
  type Fields,
} from "kubewire/runtime";
import { plainValue, type KnownFields } from "../core/objects/fields.js";

/** A selection that has been checked for its form. */
export interface Tree {
  /** `true` takes the field whole, and `false` leaves it out. */
  fields: Map<string, Tree | boolean>;
  /** Whether the fields that are not named are taken. */
  keepsRest: boolean;
}

function refuseField(keys: string[], problem: string): never {
  throw new KubewireError(`cannot select ${formatPath(keys) || "that"}: ${problem}`);
}

/** Throws a `KubewireError` unless the selection is made of objects and booleans. */
export function treeOf(selection: unknown, keys: string[] = []): Tree {
  if (!isRecord(selection))
    refuseField(keys, `expected ${keys.length > 0 ? "true, false or " : ""}an object, got ${typeName(selection)}`);
  if (keys.length > 100) refuseField(keys.slice(0, 3), "the selection is nested too deeply");
  const fields: Tree["fields"] = new Map();
  for (const [key, part] of Object.entries(selection))
    if (part !== undefined) fields.set(key, typeof part === "boolean" ? part : treeOf(part, [...keys, key]));
  const parts = [...fields.values()];
  const onlyLeavesOut = parts.length > 0 && parts.every((part) => typeof part === "object" && part.keepsRest);
  return { fields, keepsRest: onlyLeavesOut || parts.includes(false) };
}

/** Refuses a selection that names a field which does not exist. */
export function checkFields({ fields }: Tree, known: KnownFields, keys: string[] = []): void {
  if (known === plainValue) refuseField(keys, "it has no fields; write true");
  for (const [key, part] of fields) {
    const inside = known.field(key) ?? known.others() ?? refuseField([...keys, key], "there is no such field");
    if (typeof part === "object") checkFields(part, inside, [...keys, key]);
  }
}

/** The tree, with the field at a path taken too. */
export function including(tree: Tree | boolean, [key, ...below]: string[]): Tree | boolean {
  if (tree === true || key === undefined) return true;
  const { fields, keepsRest } = tree || { fields: new Map<string, boolean>(), keepsRest: false };
  return { fields: new Map(fields).set(key, including(fields.get(key) ?? keepsRest, below)), keepsRest };
}

/** Whether the field at a path is taken whole. */
export const takes = (tree: Tree | boolean, [key, ...below]: string[]): boolean =>
  typeof tree === "boolean" ? tree : key !== undefined && takes(tree.fields.get(key) ?? tree.keepsRest, below);

type Projection = (value: unknown) => unknown;

/** A function that cuts a value down to the selected fields. Its result shares the fields that are taken whole. */
export function projectionOf({ fields, keepsRest }: Tree): Projection {
  const parts = new Map([...fields].map(([key, part]) => [key, typeof part === "object" ? projectionOf(part) : part]));
  const named = [...parts.keys()].filter((key) => parts.get(key));
  const ofNamed = [...parts.values()].filter(Boolean);

  function projectFields(object: Fields): Fields {
    const result: Fields = {};
    const keys = keepsRest ? Object.keys(object) : named;
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index]!;
      const part = keepsRest ? (parts.get(key) ?? true) : ofNamed[index];
      const value = part ? object[key] : undefined;
      // A selected key such as `toString` or `__proto__` must not find what every object inherits.
      if (value === undefined || typeof value === "function" || value === Object.prototype) continue;
      setOwn(result, key, typeof part === "function" ? part(value) : value);
    }
    return result;
  }

  return function project(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(project);
    if (!mayKeepDigits(value)) return projectFields(value as Fields);
    // A large integer's digits must be kept or dropped together with it.
    return fromExact(projectFields(toExact(value) as Fields));
  };
}
