import type { KindFacts } from "kubewire/runtime";
import { metaType } from "./built-in-types.js";
import type { Declarations } from "./declarations.js";

/** Declares a list kind of the usual form. `name` has been claimed, and `itemName` is that of a kind in the module. */
export function addListKind(declarations: Declarations, name: string, itemName: string, facts: KindFacts): void {
  declarations.add({
    form: "struct",
    name,
    fields: [
      { name: "metadata", type: metaType("ListMeta"), required: false },
      { name: "items", type: { form: "list", item: declarations.reference(itemName) }, required: true },
    ],
    kind: { facts },
  });
}
