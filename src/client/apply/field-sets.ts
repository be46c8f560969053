// The sets of fields that `metadata.managedFields` holds, in the format FieldsV1. A set is a tree of steps: `f:` names
// a field, `k:` a list item by its keys, and `v:` a list item by its value. A leaf, or a node with the step ".", is
// itself in the set.
import type { ManagedFieldsEntry } from "kubewire/meta/v1";
import { isRecord, type Fields } from "kubewire/runtime";
import { differencesOf, own } from "../../core/objects/values.js";

/** A tree of steps. */
export interface FieldSet {
  [step: string]: FieldSet;
}

/** The fields that one entry of `managedFields` owns. */
export const fieldsOf = (entry: ManagedFieldsEntry): FieldSet => (entry.fieldsV1 ?? {}) as FieldSet;

/** What each set holds under one step. */
export const under = (sets: FieldSet[], step: string): FieldSet[] => sets.flatMap((set) => set[step] ?? []);

/** Whether the set names parts of a value, and not only the value as a whole. */
export const hasParts = (set: FieldSet): boolean => Object.keys(set).some((step) => step !== ".");

/** The key fields of the item that a `k:` step names. Other steps have none. */
export const keysIn = (step: string): Fields => (step.startsWith("k:") ? (JSON.parse(step.slice(2)) as Fields) : {});

/**
 * Finds the step under which any of the sets holds a list item. An item that is yet to be sent may lack a key that the
 * server fills in, such as a port's `protocol`, so a step that differs only in such a key is the second choice.
 */
export function stepFinder(sets: FieldSet[]): (item: unknown) => string | undefined {
  const steps = [...new Set(sets.flatMap((set) => Object.keys(set)))];
  const byValue = steps.filter((step) => step.startsWith("v:")).map((step) => [step, JSON.parse(step.slice(2))]);
  const byKeys = steps.filter((step) => step.startsWith("k:")).map((step) => [step, keysIn(step)] as const);
  return (item) => {
    if (byValue.length > 0) return byValue.find(([, value]) => differencesOf(value, item).length === 0)?.[0];
    if (!isRecord(item)) return undefined;
    const close = byKeys.filter(([, keys]) => Object.keys(keys).every((key) => (item[key] ?? keys[key]) === keys[key]));
    return (close.find(([, keys]) => Object.keys(keys).every((key) => key in item)) ?? close[0])?.[0];
  };
}

/** The path of each member of a set. */
export const pathsOf = (set: FieldSet, above: string[] = []): string[][] =>
  Object.entries(set).flatMap(([step, inner]) => {
    if (step === ".") return [above];
    return Object.keys(inner).length === 0 ? [[...above, step]] : pathsOf(inner, [...above, step]);
  });

/** The reverse of `pathsOf`. */
export function setOf(paths: string[][]): FieldSet {
  const set: FieldSet = {};
  const nodeAt = (path: string[]): FieldSet => path.reduce((node, step) => (node[step] ??= {}), set);
  for (const member of paths.map(nodeAt)) if (hasParts(member)) member["."] = {};
  return set;
}

/** Whether a path is a member of the set. */
export function hasPath(set: FieldSet, path: string[]): boolean {
  const node = path.reduce<FieldSet | undefined>((outer, step) => outer?.[step], set);
  return node !== undefined && ("." in node || !hasParts(node));
}

/** Whether `value` has something at the path. */
export function isSetIn(value: unknown, [step, ...rest]: string[]): boolean {
  if (step === undefined || value === undefined) return value !== undefined;
  if (step.startsWith("f:")) return isRecord(value) && isSetIn(own(value, step.slice(2)), rest);
  return Array.isArray(value) && isSetIn(value.find(stepFinder([{ [step]: {} }])), rest);
}

/** Whether `value` sets any value that one of the sets holds. */
export function overlaps(value: unknown, sets: FieldSet[]): boolean {
  if (sets.length === 0 || value === undefined) return false;
  if (!sets.some(hasParts)) return true;
  if (isRecord(value)) return Object.keys(value).some((key) => overlaps(value[key], under(sets, `f:${key}`)));
  return Array.isArray(value) && value.some(stepFinder(sets));
}
