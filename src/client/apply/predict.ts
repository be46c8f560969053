// What a server-side apply makes of a value, worked out from `managedFields` alone, with no schema. The rules are
// those of `Apply` in structured-merge-diff's merge/update.go.
import type { ManagedFieldsEntry } from "kubewire/meta/v1";
import { isRecord, type Fields, type Key } from "kubewire/runtime";
import { own } from "../../core/objects/values.js";
import { fieldsOf, hasParts, hasPath, keysIn, stepFinder, under, type FieldSet } from "./field-sets.js";
import { isAppliedBy } from "./ownership.js";

/** Who owns the parts of a value. */
export interface Owners {
  /** What the applier has set before. */
  ours: FieldSet[];
  others: FieldSet[];
}

/** The outcome of an apply. */
export interface Prediction {
  /** Undefined if the value is removed. */
  value: unknown;
  /** What loses all its content but stays, inner values first. Paths are those in the live value. */
  emptied: { path: Key[]; value: Fields | unknown[] }[];
  /** The hollow values that the apply leaves out, and that stay only because nobody owns them. */
  hollow: Key[][];
}

/** Who owns an object's fields, as an apply by `fieldManager` sees it. */
export function ownersFor(entries: ManagedFieldsEntry[], fieldManager: string, subresource?: string): Owners {
  const isOurs = (entry: ManagedFieldsEntry): boolean => isAppliedBy(entry, fieldManager, subresource);
  return {
    ours: entries.filter(isOurs).map(fieldsOf),
    others: entries.filter((entry) => !isOurs(entry)).map(fieldsOf),
  };
}

const ownersUnder = ({ ours, others }: Owners, step: string): Owners => ({
  ours: under(ours, step),
  others: under(others, step),
});

/** Whether a value holds nothing but empty lists. `managedFields` cannot record such a value, so nobody owns it. */
export function isHollow(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isRecord(value) && Object.keys(value).length > 0 && Object.values(value).every(isHollow);
}

/** Whether a value is an empty map, or hollow. */
export const holdsNothing = (value: unknown): boolean =>
  isHollow(value) || (isRecord(value) && Object.keys(value).length === 0);

/** Sets what `wanted` has, and removes what only we own and `wanted` leaves out. */
export function predictApply(live: unknown, wanted: unknown, owners: Owners): Prediction {
  const emptied: Prediction["emptied"] = [];
  const hollow: Key[][] = [];

  function merge(live: unknown, wanted: unknown, owners: Owners, path: Key[]): unknown {
    const { ours, others } = owners;
    if (wanted === undefined && ours.length === 0) {
      if (others.length === 0 && isHollow(live)) hollow.push(path);
      return live;
    }
    if (wanted === undefined && others.length === 0) return undefined;
    const isOwnedInParts = ours.some(hasParts) || others.some(hasParts);
    const isOwnedWhole = !isOwnedInParts && ours.length + others.length > 0;
    let merged: Fields | unknown[];
    if (isRecord(live) && isRecord(wanted ?? live) && !isOwnedWhole) {
      merged = mergeRecord(live, wanted as Fields | undefined, owners, path);
    } else if (Array.isArray(live) && Array.isArray(wanted ?? live) && isOwnedInParts) {
      merged = mergeList(live, (wanted ?? []) as unknown[], owners, path);
    } else return wanted === undefined ? live : wanted;
    if (holdsNothing(merged) && !holdsNothing(live)) emptied.push({ path, value: merged });
    return merged;
  }

  function mergeRecord(live: Fields, wanted: Fields | undefined, owners: Owners, path: Key[]): Fields {
    const entries = Object.keys({ ...live, ...wanted }).map((key) => [
      key,
      merge(own(live, key), wanted && own(wanted, key), ownersUnder(owners, `f:${key}`), [...path, key]),
    ]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }

  function mergeList(live: unknown[], wanted: unknown[], owners: Owners, path: Key[]): unknown[] {
    const stepOf = stepFinder([...owners.ours, ...owners.others]);
    const wantedSteps = wanted.map(stepOf);
    const mergedWanted = [...wanted];
    const slot = Symbol();
    const items = live.flatMap((item, index) => {
      const step = stepOf(item);
      if (step === undefined) return [item];
      const at = wantedSteps.indexOf(step);
      // Owning a field of an item, as after `kubectl set image`, does not keep the item.
      const hasItem = (set: FieldSet): boolean => hasPath(set, [step]);
      if (at < 0 && owners.ours.some(hasItem) && !owners.others.some(hasItem)) return [];
      const result = merge(item, wanted[at], ownersUnder(owners, step), [...path, index]);
      // An item that stays keeps its keys, whoever set them.
      const withKeys = isRecord(result) ? { ...keysIn(step), ...result } : result;
      if (at < 0) return withKeys === undefined ? [] : [withKeys];
      mergedWanted[at] = withKeys;
      return [slot];
    });
    // Others' items stay where they are. The wanted ones fill their slots in the wanted order, and then the end.
    const inPlace = items.map((item) => (item === slot ? mergedWanted.shift() : item));
    return [...inPlace.filter((item) => item !== undefined), ...mergedWanted];
  }

  return { value: merge(live, wanted, owners, []), emptied, hollow };
}

/** The part of a value that the sets own. */
export function ownedPart(value: unknown, sets: FieldSet[]): unknown {
  if (sets.length === 0) return undefined;
  if (!sets.some(hasParts)) return value;
  if (Array.isArray(value)) {
    const stepOf = stepFinder(sets);
    return value.flatMap((item) => {
      const step = stepOf(item);
      return step === undefined ? [] : [ownedPart(item, under(sets, step))];
    });
  }
  if (!isRecord(value)) return value;
  const entries = Object.keys(value).map((key) => [key, ownedPart(value[key], under(sets, `f:${key}`))]);
  return Object.fromEntries(entries.filter(([, part]) => part !== undefined));
}
