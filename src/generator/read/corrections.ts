import { minorOf } from "../../core/objects/names.js";
import type { SwaggerFacts } from "./facts.js";

/** A place where swagger.json misdescribes the server. Our own choices of representation are in `model/choices.ts`. */
export interface Correction {
  name: string;
  /** The first and last minor release that have the fault. Without `last`, the newest still does. */
  first: number;
  last?: number;
  apply(facts: SwaggerFacts): void;
}

export const corrections: Correction[] = [
  {
    // CBOR is behind the alpha gate CBORServingAndStorage; a default server answers 406.
    name: "cbor-is-not-served",
    first: 32,
    apply({ resources }) {
      for (const row of resources) row.contentTypes = row.contentTypes.filter((type) => type !== "application/cbor");
    },
  },
  {
    // DeleteOptions and WatchEvent are listed under every group and version, even ones that are not served.
    name: "shared-kinds-belong-to-v1",
    first: 30,
    apply({ definitions }) {
      for (const definition of Object.values(definitions)) {
        const inCore = definition.kinds?.filter((label) => label.startsWith("v1 "));
        if (inCore?.length) definition.kinds = inCore;
      }
    },
  },
];

/**
 * Applies to `facts` the corrections that name the release. Returns the names of those that changed nothing, because
 * upstream has fixed the fault.
 */
export function correct(facts: SwaggerFacts, release: string, entries: Correction[] = corrections): string[] {
  const minor = minorOf(release);
  const stale: string[] = [];
  for (const { name, first, last = Infinity, apply } of entries) {
    if (minor < first || minor > last) continue;
    const before = JSON.stringify(facts);
    apply(facts);
    if (JSON.stringify(facts) === before) stale.push(name);
  }
  return stale;
}
