// A kind's schema repeats its parts: Argo's Workflow holds a container's schema dozens of times. Each part that
// occurs more than once in a module is printed once, as a constant. Bundlers drop those of the kinds that are not used.
import type { Fields } from "kubewire/runtime";
import { kindsIn } from "../model/queries.js";
import type { Struct } from "../model/types.js";
import type { Context } from "./imports.js";
import { literalKey } from "./syntax.js";

/** A distinct object or array in the schemas. */
interface Part {
  id: number;
  isArray: boolean;
  entries: [key: string, value: Part | string][];
  /** How many other parts, and kinds, hold it. */
  uses: number;
  /** The name of its constant, if it has one. */
  name?: string;
}

/** A part with no more text than this is clearer in place than behind a name. */
const longestRepeated = 60;

/** `description` is a keyword only in a schema, and not as a property's name or in a default. */
type Role = "schema" | "properties" | "value";

function roleOf(key: string, parent: Role): Role {
  if (parent !== "schema") return parent === "properties" ? "schema" : "value";
  if (key === "properties") return "properties";
  return key === "items" || key === "additionalProperties" ? "schema" : "value";
}

/** Finds the distinct parts. A scalar is given as its code. */
class Parts {
  /** Each comes after the parts that it holds. */
  readonly byContent = new Map<string, Part>();
  /** An OpenAPI document's definition is one object, however often it is used, and is read only once. */
  readonly #byObject = new Map<object, Part>();

  /** A schema is added without its descriptions. */
  add(value: unknown, role: Role): Part | string {
    if (typeof value !== "object" || value === null) return JSON.stringify(value);
    const known = this.#byObject.get(value);
    if (known) return known;
    const isArray = Array.isArray(value);
    const entries: Part["entries"] = [];
    let content = isArray ? "[" : "{";
    for (const key of Object.keys(value)) {
      const child = (value as Fields)[key];
      if (child === undefined || (role === "schema" && key === "description")) continue;
      const added = this.add(child, roleOf(key, role));
      entries.push([key, added]);
      content += `${key.length}:${key}${typeof added === "string" ? added : `#${added.id}`},`;
    }
    let part = this.byContent.get(content);
    if (!part) {
      this.byContent.set(content, (part = { id: this.byContent.size, isArray, entries, uses: 0 }));
      for (const [, child] of entries) if (typeof child !== "string") child.uses++;
    }
    // Most objects hold only scalars, and are quicker to read again than to remember.
    if (entries.some(([, child]) => typeof child !== "string")) this.#byObject.set(value, part);
    return part;
  }
}

const expressionOf = (part: Part | string): string =>
  typeof part === "string" ? part : (part.name ?? literalOf(part));

function literalOf({ isArray, entries }: Part): string {
  if (isArray) return `[${entries.map(([, item]) => expressionOf(item)).join(", ")}]`;
  const members = entries.map(([key, child]) => `${literalKey(key)}: ${expressionOf(child)}`);
  return members.length > 0 ? `{ ${members.join(", ")} }` : "{}";
}

/** A label for each part: the kind, and the keys of the shortest way from there to the part. */
function labelsOf(roots: [name: string, root: Part][]): Map<Part, string> {
  const labels = new Map<Part, string>();
  for (const [name, root] of roots) if (!labels.has(root)) labels.set(root, name);
  // A map's loop also visits the entries that are added on the way, so this is a breadth-first search.
  for (const [part, label] of labels) {
    for (const [key, child] of part.entries) {
      const step = key === "properties" ? "" : `_${key.replace(/^x-kubernetes-|\W/g, "")}`;
      if (typeof child !== "string" && !labels.has(child)) labels.set(child, (label + step).slice(0, 120));
    }
  }
  return labels;
}

export interface PrintedSchemas {
  /** Declarations that must come before the kinds. */
  constants: string[];
  /** The name of the constant that holds a kind's schema. */
  nameOf(kind: Struct): string | undefined;
}

export function printSharedSchemas({ module, imports }: Context): PrintedSchemas {
  const parts = new Parts();
  const kinds = kindsIn(module.declarations).filter(({ kind }) => kind!.schema);
  const roots = new Map(kinds.map((struct) => [struct, parts.add(struct.kind!.schema, "schema") as Part]));
  const rootParts = new Set(roots.values());
  const labels = labelsOf([...roots].map(([{ name }, root]) => [name, root]));
  const names = new Set<string>();
  const constants: string[] = [];
  for (const part of parts.byContent.values()) {
    if (part.uses < 2 && !rootParts.has(part)) continue;
    const code = literalOf(part);
    if (code.length <= longestRepeated && !rootParts.has(part)) continue;
    part.name = `schemaOf${labels.get(part)}`;
    for (let count = 2; names.has(part.name); count++) part.name = `schemaOf${labels.get(part)}$${count}`;
    names.add(part.name);
    // The annotation spares the compiler from inferring, and from declaring, each literal's own type.
    constants.push(`const ${part.name}: ${imports.runtimeType(part.isArray ? "JsonValue" : "JsonObject")} = ${code};`);
  }
  return { constants, nameOf: (kind) => roots.get(kind)?.name };
}
