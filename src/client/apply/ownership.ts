// Whose a field is. The server removes a field that an apply leaves out only if no other entry of `managedFields` has
// it, so the entries of earlier writers have to give up their fields. Each function here gives new entries, or
// undefined if nothing needs to change.
import type { ManagedFieldsEntry } from "kubewire/meta/v1";
import type { StoredObject } from "../../core/objects/object-types.js";
import { groupBy } from "../../core/objects/values.js";
import { fieldsOf, hasPath, keysIn, pathsOf, setOf, type FieldSet } from "./field-sets.js";

/** The field manager of `kubectl apply` without `--server-side`. */
export const kubectlApply = "kubectl-client-side-apply";

/** The server's name for whoever wrote an object that has lost its `managedFields`. */
const unknownWriter = "before-first-apply";

/** Whether an entry only records how a field got its value, and so has no say in whether the field stays. */
export const isHistory = ({ manager }: ManagedFieldsEntry): boolean =>
  manager === kubectlApply || manager === unknownWriter;

/** The `managedFields` of an object that may not exist. */
export const entriesOf = (object: StoredObject | null | undefined): ManagedFieldsEntry[] =>
  object?.metadata.managedFields ?? [];

/** Whether an entry is the one that an apply as `fieldManager` writes: to a subresource, or by default to the object. */
export const isAppliedBy = (entry: ManagedFieldsEntry, fieldManager: string, subresource = ""): boolean =>
  entry.manager === fieldManager && entry.operation === "Apply" && (entry.subresource ?? "") === subresource;

const withPaths = (entry: ManagedFieldsEntry, paths: string[][]): ManagedFieldsEntry[] =>
  paths.length > 0 ? [{ ...entry, fieldsV1: setOf(paths) }] : [];

/** Finalizers and owners are written by plain updates beside any apply, and losing one deletes or leaks something. */
const isLifecycle = ([top, field]: string[]): boolean =>
  top === "f:metadata" && (field === "f:finalizers" || field === "f:ownerReferences");

/** Whether a path leads to a value of the object's content: not to metadata, a list item as such, or its key. */
function isContent(path: string[]): boolean {
  const [parent = "", last = ""] = path.slice(-2);
  return path[0] !== "f:metadata" && !last.startsWith("k:") && !(last.slice(2) in keysIn(parent));
}

/** New entries after an apply. */
export interface Takeover {
  entries: ManagedFieldsEntry[];
  /** Whether our entry now has fields that the apply left out. Applying again removes those. */
  hasLeftovers: boolean;
}

/**
 * Makes the fields that `fieldManager` has just applied its own alone, where it shares them with its own plain updates
 * or with `kubectl apply`. The `predecessors` give up all their fields.
 */
export function takeOver(
  entries: ManagedFieldsEntry[],
  fieldManager: string,
  predecessors: readonly string[],
): Takeover | undefined {
  const isEarlier = (entry: ManagedFieldsEntry): boolean =>
    !entry.subresource &&
    !isAppliedBy(entry, fieldManager) &&
    (entry.manager === fieldManager || isHistory(entry) || predecessors.includes(entry.manager!));
  const ours = entries.find((entry) => isAppliedBy(entry, fieldManager));
  if (!ours || !entries.some(isEarlier)) return undefined;
  const applied = fieldsOf(ours);
  const isApplied = (path: string[]): boolean => hasPath(applied, path);
  const leftovers: string[][] = [];
  let hasChanged = false;

  function givesUpAll(entry: ManagedFieldsEntry, paths: string[][]): boolean {
    if (!predecessors.includes(entry.manager!)) return false;
    // An apply that repeats none of kubectl's values adds to kubectl's manifest, and does not replace it.
    return entry.manager !== kubectlApply || paths.some((path) => isContent(path) && isApplied(path));
  }

  const others = entries.flatMap((entry) => {
    if (entry === ours) return [];
    if (!isEarlier(entry)) return [entry];
    const paths = pathsOf(fieldsOf(entry));
    const isWhole = givesUpAll(entry, paths);
    const moves = (path: string[]): boolean =>
      isApplied(path) || (isWhole && (entry.operation === "Apply" || !isLifecycle(path)));
    const kept = paths.filter((path) => !moves(path));
    hasChanged ||= kept.length < paths.length;
    for (const path of paths) if (moves(path) && !isApplied(path)) leftovers.push(path);
    return withPaths(entry, kept);
  });
  if (!hasChanged) return undefined;
  return {
    entries: [...withPaths(ours, [...pathsOf(applied), ...leftovers]), ...others],
    hasLeftovers: leftovers.length > 0,
  };
}

/** The entries after a takeover that comes before the first apply, if that gains anything. */
export function takeOverFirst(
  entries: ManagedFieldsEntry[],
  ours: { manager: string; apiVersion: string },
  predecessors: readonly string[],
): ManagedFieldsEntry[] | undefined {
  const hasApplied = entries.some((entry) => isAppliedBy(entry, ours.manager));
  const withOurs = hasApplied
    ? entries
    : [...entries, { ...ours, operation: "Apply", fieldsType: "FieldsV1" } as const];
  const takeover = takeOver(withOurs, ours.manager, predecessors);
  return takeover?.hasLeftovers ? takeover.entries : undefined;
}

/** Moves the entries of versions that the kind no longer has to `apiVersion`, so that their owners keep their fields. */
export function inVersion(
  entries: ManagedFieldsEntry[],
  isDropped: (apiVersion: string) => boolean,
  apiVersion: string,
): ManagedFieldsEntry[] | undefined {
  if (!entries.some((entry) => isDropped(entry.apiVersion!))) return undefined;
  const moved = entries.map((entry) => (isDropped(entry.apiVersion!) ? { ...entry, apiVersion } : entry));
  const identityOf = (entry: ManagedFieldsEntry): string =>
    JSON.stringify([entry.manager, entry.operation, entry.subresource, entry.apiVersion]);
  return groupBy(moved, identityOf).flatMap(([, same]) =>
    withPaths(
      same[0]!,
      same.flatMap((entry) => pathsOf(fieldsOf(entry))),
    ),
  );
}

/** An apply of a Secret's `stringData` is recorded under that name, where no value is. This moves it to `data`. */
export function stringDataAsData(entries: ManagedFieldsEntry[], managers: string[]): ManagedFieldsEntry[] | undefined {
  const hasStringData = (entry: ManagedFieldsEntry): boolean =>
    managers.includes(entry.manager!) && "f:stringData" in fieldsOf(entry);
  if (!entries.some(hasStringData)) return undefined;
  const renamed = (set: FieldSet): string[][] =>
    pathsOf(set).map(([top, ...rest]) => [top === "f:stringData" ? "f:data" : top!, ...rest]);
  return entries.flatMap((entry) => (hasStringData(entry) ? withPaths(entry, renamed(fieldsOf(entry))) : entry));
}
