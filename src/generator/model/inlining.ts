// Which fields JSON shows of a struct that inlines others. Mirrors `dominantField` in Go's encoding/json/encode.go.
import { groupBy } from "../../core/objects/values.js";
import type { FieldFacts } from "../read/facts.js";
import { fieldsInJson, goNameOf, type Bindings, type Message } from "./api.js";

/** A field of a struct, or of a struct that it inlines. */
export interface FlatField {
  /** The message that declares it. */
  message: Message;
  facts: FieldFacts;
  depth: number;
  /** A struct on the way to it is a pointer, and so may be nil. */
  isBehindPointer: boolean;
}

export interface Flattened {
  fields: FlatField[];
  /** An inlined struct could not be read, so JSON may show other fields too. */
  isOpen: boolean;
  /** Why the struct cannot be bound as the messages that it nests, if it cannot. */
  obstacle: string | undefined;
}

export function flatten(root: Message, { messages }: Bindings): Flattened {
  const all: FlatField[] = [];
  const seen = new Set<Message>();
  let isOpen = false;
  let obstacle: string | undefined;

  function visit(message: Message, depth: number, isBehindPointer: boolean): void {
    seen.add(message);
    for (const facts of fieldsInJson(message)) {
      const inner = messages.get(facts.type)?.message;
      if (!facts.inline) all.push({ message, facts, depth, isBehindPointer });
      else if (!inner || inner.opaque || seen.has(inner)) {
        isOpen = true;
        obstacle ??= `inlines ${facts.name}, whose fields are unknown or repeated`;
      } else {
        if (inner.typeMeta) obstacle ??= `inlines the kind ${goNameOf(inner)}`;
        visit(inner, depth + 1, isBehindPointer || Boolean(facts.pointer));
      }
    }
  }
  visit(root, 0, false);

  const shown = groupBy(all, ({ facts }) => facts.json!).flatMap(([name, rivals]) => {
    const isTypeMeta = root.typeMeta && (name === "apiVersion" || name === "kind");
    if (rivals.length > 1 || isTypeMeta) obstacle ??= `has two fields with the JSON name ${JSON.stringify(name)}`;
    // The shallowest field hides the others.
    const shallowest = rivals.filter(({ depth }) => rivals.every((other) => depth <= other.depth));
    if (shallowest.length > 1) isOpen = true;
    return shallowest.length === 1 && !isTypeMeta ? shallowest : [];
  });
  return { fields: all.filter((field) => shown.includes(field)), isOpen, obstacle };
}
