import { referencesIn, typesIn, type Resolve } from "./queries.js";
import type { Declaration, Module, Reference } from "./types.js";

/** How the protobuf kinds use the declarations. */
export interface Usage {
  /** Part of some kind. Any other needs no codec. */
  reached: Set<Declaration>;
  /** Used outside their module's codecs: kinds, and what other modules refer to. */
  shared: Set<Declaration>;
  /** Flattened into a parent somewhere. */
  inlined: Set<Declaration>;
}

/** With `sharesAll`, every message counts as used from outside. */
export function usageOf(modules: Module[], resolve: Resolve, sharesAll = false): Usage {
  const usage: Usage = { reached: new Set(), shared: new Set(), inlined: new Set() };
  function reach(declaration: Declaration, path: string, isShared: boolean): void {
    if (isShared) usage.shared.add(declaration);
    if (usage.reached.has(declaration)) return;
    usage.reached.add(declaration);
    for (const field of declaration.form === "struct" ? declaration.fields : []) {
      if (field.wire?.inline) usage.inlined.add(resolve(field.type as Reference)!);
    }
    for (const reference of typesIn(declaration).flatMap(referencesIn)) {
      // An alias has no field table that would use the tables of its members, so those count as shared too.
      reach(resolve(reference)!, reference.module, reference.module !== path || declaration.form === "alias");
    }
  }
  for (const { path, declarations } of modules) {
    for (const each of declarations) {
      const isRoot = each.form === "struct" ? each.protobuf && (each.kind || sharesAll) : each.codec && sharesAll;
      if (isRoot) reach(each, path, true);
    }
  }
  return usage;
}
