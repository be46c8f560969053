// Turns one release's catalog into an older release's, as far as fields go.
import { minorOf } from "../../core/objects/names.js";
import type { Catalog, Declared } from "../../definitions/catalog.js";
import { fieldHistory, historyCovers } from "./field-history.js";

/** `1.34` for `v1.34.3-gke.1`. */
export const releaseName = (release: string): string => `1.${minorOf(release)}`;

/** The minor release nearest to `wanted` whose fields we can tell from the catalog of the release `own`. */
export function nearestKnownMinor(wanted: number, own: number): number {
  if (wanted >= own || own > historyCovers.newest || own < historyCovers.oldest) return own;
  return Math.max(wanted, historyCovers.oldest);
}

/** The catalog has no type for a field that is gone. */
const anyValue: Declared = { "x-kubernetes-preserve-unknown-fields": true, gated: true };

/** A copy without the fields that came after a minor release, and with those that have gone since. */
export function catalogAsOf(catalog: Catalog, minor: number): Catalog {
  const definitions = { ...catalog.definitions };
  for (const [name, { added = 0, removed = Infinity }] of Object.entries(fieldHistory)) {
    const dot = name.lastIndexOf(".");
    const [type, field] = [name.slice(0, dot), name.slice(dot + 1)];
    if (!definitions[type]) continue;
    const properties = { ...definitions[type].properties };
    if (added <= minor && minor < removed) properties[field] ??= anyValue;
    else delete properties[field];
    definitions[type] = { ...definitions[type], properties };
  }
  return { ...catalog, definitions };
}
