// A child that no informer in `owns` sees would be applied once and never repaired, so `apply` refuses it.
import { KubewireError, type Fields } from "kubewire/runtime";
import type { ResourceWith, UntypedObject } from "../../core/objects/object-types.js";
import { fieldTerms, meetsAll, parseSelector } from "../../core/objects/selectors.js";
import { covers, isSameKind, type Source } from "../caches/source.js";
import type { Definition } from "./definition.js";

/** A field that the object does not show is taken to match, since the server may fill it in. */
function whyUnwatched(source: Source, object: UntypedObject): string | undefined {
  const { labelSelector, fieldSelector } = source.selectors;
  if (!covers(source, source.kind, object.metadata?.namespace)) {
    return `does not watch the namespace "${object.metadata?.namespace}"`;
  }
  const unmet = parseSelector(labelSelector).find((requirement) => !meetsAll([requirement], object.metadata?.labels));
  if (unmet) return `selects "${labelSelector}", which its label "${unmet.key}" does not match`;
  const unequal = fieldTerms({ fieldSelector }).find(({ field, value, isNegated }) => {
    const actual = field.split(".").reduce<unknown>((outer, key) => (outer as Fields | undefined)?.[key], object);
    return actual != null && typeof actual !== "object" && (String(actual) === value) === isNegated;
  });
  return unequal && `selects "${fieldSelector}", which its field "${unequal.field}" does not match`;
}

/** Throws if the kind is in `owns`, but none of those informers would see the object. */
export function checkWatched({ owns }: Definition, kind: ResourceWith, object: UntypedObject): void {
  const reasons = owns.flatMap(({ source }) => (isSameKind(source.kind, kind) ? [whyUnwatched(source, object)] : []));
  if (reasons.length === 0 || reasons.includes(undefined)) return;
  throw new KubewireError(
    `${kind.kind} ${object.metadata?.name} would never be repaired: the informer in owns ${reasons[0]}`,
  );
}
