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

export function usageOf(modules: Module[], resolve: Resolve): Usage {
  const usage: Usage = { reached: new Set(), shared: new Set(), inlined: new Set() };
  function reach(declaration: Declaration, path: string, isShared: boolean): void {
    if (isShared) usage.shared.add(declaration);
    if (usage.reached.has(declaration)) return;
    usage.reached.add(declaration);
    for (const field of declaration.form === "struct" ? declaration.fields : []) {
      if (field.wire?.inline) usage.inlined.add(resolve(field.type as Reference)!);
    }
    for (const reference of typesIn(declaration).flatMap(referencesIn)) {
      reach(resolve(reference)!, reference.module, reference.module !== path);
    }
  }
  for (const { path, declarations } of modules) {
    for (const each of declarations) if (each.form === "struct" && each.kind && each.protobuf) reach(each, path, true);
  }
  return usage;
}
