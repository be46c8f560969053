import { referencesIn, typesIn, type Resolve } from "./queries.js";
import type { Declaration, Module, Reference } from "./types.js";

/** How the protobuf messages use the declarations. */
export interface Usage {
  /** A message, or part of one. Any other needs no codec. */
  reached: Set<Declaration>;
  /** Flattened into a parent somewhere. */
  inlined: Set<Declaration>;
}

export function usageOf(modules: Module[], resolve: Resolve): Usage {
  const usage: Usage = { reached: new Set(), inlined: new Set() };
  function reach(declaration: Declaration): void {
    if (usage.reached.has(declaration)) return;
    usage.reached.add(declaration);
    for (const field of declaration.form === "struct" ? declaration.fields : []) {
      if (field.wire?.inline) usage.inlined.add(resolve(field.type as Reference)!);
    }
    for (const reference of typesIn(declaration).flatMap(referencesIn)) reach(resolve(reference)!);
  }
  for (const { declarations } of modules) {
    for (const each of declarations) if (each.form === "struct" && each.protobuf) reach(each);
  }
  return usage;
}
