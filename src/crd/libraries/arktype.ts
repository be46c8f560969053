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

  /** The patterns that came to the hook with their flags, each as `source/flags`. */
  const hooked = new Set<string>();

  /** arktype writes any other pattern without its flags. */
  function withFlags(node: JsonSchemaNode, source: string): JsonSchemaNode {
    const all = nodes.filter(({ kind, rule }) => kind === "pattern" && rule === source).map(({ flags = "" }) => flags);
    const [flags = "", other] = new Set(all.filter((each) => !hooked.has(`${source}/${each}`)));
    return other === undefined
      ? withRegex(node, source, flags)
      : { refusal: `the schema has /${source}/ twice, with different flags; give both the same flags` };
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
    const matched = pattern === undefined ? text : withFlags(text, pattern);
    if (format === "uri") return withRegex(matched, formats.url.source, formats.url.flags);
    if (matched.regexes || matched.refusal) return matched;
    if (format === "regex") return { refusal: checkedByCode("string.regex") };
    if (format === "date-time")
      return { refusal: "the server cannot read dates as JavaScript does; use string.date.iso" };
    // Any other format without a pattern is the user's own metadata.
    return { ...matched, format };
  }

  const fallback = {
    patternFlags({ base, pattern, flags }: Unwritable): JsonSchemaNode {
      hooked.add(`${pattern}/${flags}`);
      return withRegex(base, pattern, flags);
    },
    patternIntersection: ({ base, pattern }: Unwritable) => ({ ...base, allOf: [...(base.allOf ?? []), { pattern }] }),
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
