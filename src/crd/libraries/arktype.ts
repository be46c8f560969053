// What arktype checks and leaves out of its JSON Schema. It has hooks only for what it cannot write at all, so the rest is
// looked up in the list of the type's nodes.
import type { JsonSchemaNode } from "../json-schema.js";
import { checkedByCode, formats } from "./formats.js";
import type { Library } from "./library.js";

interface ArkNode {
  kind: string;
  meta?: { keyword?: string };
  rule?: unknown;
  flags?: string;
  predicate?: unknown;
  undeclared?: string;
  props?: { key: string }[];
}

interface Unwritable {
  base: JsonSchemaNode;
  pattern: string;
  flags: string;
  predicate: unknown;
}

const notJson = (): JsonSchemaNode => ({ refusal: "use only types that JSON has, such as a string for a date" });

const withRegex = (node: JsonSchemaNode, source: string, flags: string): JsonSchemaNode => ({
  ...node,
  regexes: [...(node.regexes ?? []), { source, flags }],
});

export function arktype(schema: object): Library {
  const nodes = (schema as { internal?: { references?: ArkNode[] } }).internal?.references ?? [];

  /** arktype 2 writes a pattern without its flags. arktype 3 does so for `u`, and passes the others to a hook. */
  function flagsOf(source: string): string {
    const all = nodes.filter(({ kind, rule }) => kind === "pattern" && rule === source).map(({ flags = "" }) => flags);
    return all.find((flags) => /^[dgu]*$/.test(flags)) ?? all[0] ?? "";
  }

  /** An object keeps unknown fields unless it says `"+": "delete"`. Where two have the same keys, keeping loses nothing. */
  function dropsUnknown({ properties = {} }: JsonSchemaNode): boolean {
    const keys = Object.keys(properties);
    const candidates = nodes
      .filter(({ kind }) => kind === "structure")
      .filter(({ props = [] }) => props.length === keys.length && props.every(({ key }) => keys.includes(key)));
    return keys.length > 0 && candidates.length > 0 && candidates.every(({ undeclared }) => undeclared === "delete");
  }

  function correct(node: JsonSchemaNode): JsonSchemaNode {
    const { type, format, pattern } = node;
    if (type === "object")
      return { ...node, dropsUnknown: node.additionalProperties === undefined && dropsUnknown(node) };
    if (type !== "string") return node;
    const text = { ...node, countsCodeUnits: true, pattern: undefined, format: undefined };
    const matched = pattern === undefined ? text : withRegex(text, pattern, flagsOf(pattern));
    if (format === "uri") return withRegex(matched, formats.url.source, formats.url.flags);
    const isUnchecked = format === "date-time" && !matched.regexes;
    return isUnchecked ? { refusal: "the server cannot read dates as JavaScript does; use string.date.iso" } : matched;
  }

  const fallback = {
    patternFlags: ({ base, pattern, flags }: Unwritable) => withRegex(base, pattern, flags),
    patternIntersection: ({ base, pattern }: Unwritable) => withRegex(base, pattern, flagsOf(pattern)),
    // A predicate of the user's own is a refinement, which stays out of the CRD.
    predicate({ base, predicate }: Unwritable): JsonSchemaNode {
      const keyword = nodes.find((node) => node.kind === "predicate" && node.predicate === predicate)?.meta?.keyword;
      return keyword?.startsWith("string.") ? { refusal: checkedByCode(keyword) } : base;
    },
    indexKey: () => ({ refusal: "JSON Schema cannot hold these keys; take any string, and use a CEL rule" }),
    arrayPostfix: () => ({ refusal: "a tuple has no form in Kubernetes; use an object, or a list of one type" }),
    ...Object.fromEntries(
      ["arrayObject", "date", "domain", "proto", "symbolKey", "unit"].map((code) => [code, notJson]),
    ),
  };
  return { libraryOptions: { fallback }, correct };
}
