// js-yaml 4, because it takes the indentation that kubectl's YAML 1.1 parser takes; version 5 and others follow 1.2.
import { FAILSAFE_SCHEMA, load, loadAll, Type, YAMLException, type State } from "js-yaml";
import { newMarker, type Key } from "kubewire/runtime";
import type { InputErrorCode } from "../core/input/errors.js";
import { maxInputSize, maxNesting, nestedTooDeep } from "./limits.js";
import { resolvePlain, resolveTagged } from "./scalars.js";

/** For each object and array, where its keys or items start in the text. */
export type Offsets = Map<unknown, Map<Key, number>>;

/** A fault in one stretch of YAML, before it is known where that stretch is in its file. */
export class ParseFault extends Error {
  readonly code: InputErrorCode;
  /** Counted from 0. */
  readonly line: number;

  constructor(code: InputErrorCode, line: number, reason: string) {
    super(reason);
    this.code = code;
    this.line = line;
  }
}

/** Lines count from 0. */
export const lineAt = (text: string, offset: number): number => text.slice(0, offset).match(/\r\n?|\n/g)?.length ?? 0;

/** An unquoted `<<` becomes a key that starts with this, so that each merge keeps its place among the other keys. */
export const mergeKey: string = /* @__PURE__ */ newMarker();

export const badKey = "a key must be a string, a number or a boolean";

let merges = 0;

const tagged = (kind: "scalar" | "sequence" | "mapping"): Type =>
  new Type("", {
    kind,
    multi: true,
    resolve: (data, tag?: string) => kind !== "scalar" || resolveTagged(tag!, data ?? "") !== undefined,
    construct: (data, tag) => (kind === "scalar" ? resolveTagged(tag!, data ?? "") : data),
  });

const schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    new Type("!plain", {
      kind: "scalar",
      construct: (text) => (text === "<<" ? mergeKey + merges++ : resolvePlain(text)),
    }),
  ],
  explicit: [tagged("sequence"), tagged("mapping"), tagged("scalar")],
});

/** Our wording for those of the parser's reasons that repeat some of the input, which may be secret. */
const safeReasons: [RegExp, string][] = [
  [/unidentified alias/, "the alias has no anchor before it"],
  [/cannot resolve a node/, "the value does not fit its tag"],
  [/\btag\b/, "invalid YAML: malformed tag"],
  [/\bkeys\b/, badKey],
];

/**
 * Three spellings that go-yaml takes and js-yaml does not: `\'` in double quotes, a lone `-` in brackets, and a comment
 * right after `|` or `>`. Gives the text with the usual spelling, if the parser has stopped at one of them.
 */
function respell(text: string, { reason, mark: { position: at } }: YAMLException): string | undefined {
  const put = (start: number, end: number, usual: string): string => text.slice(0, start) + usual + text.slice(end);
  if (reason === "unknown escape sequence" && text[at] === "'") return put(at - 1, at, "");
  if (reason === "a line break is expected" && text[at] === "#") return put(at, at, " ");
  return /flow collection/.test(reason) && /^-[,\]}]/.test(text.slice(at, at + 2)) ? put(at, at + 1, '"-"') : undefined;
}

interface Node {
  start: number;
  end: number;
  value: unknown;
  children: Node[];
}

const colon = /[ \t]*:/y;

function isKey(text: string, end: number): boolean {
  colon.lastIndex = end;
  return colon.test(text);
}

function recordOffsets(text: string, offsets: Offsets): (event: string, state: State) => void {
  const open: Node[] = [];
  return (event, { position, result }) => {
    if (event === "open") return void open.push({ start: position, end: position, value: null, children: [] });
    const node = Object.assign(open.pop()!, { end: position, value: result });
    open.at(-1)?.children.push(node);
    if (typeof result !== "object" || offsets.has(result)) return;
    const places = offsets.set(result, new Map()).get(result)!;
    let index = 0;
    for (const { start, end, value } of node.children) {
      // An empty item has no node.
      if (Array.isArray(result)) places.set((index = result.indexOf(value, index) + 1) - 1, start);
      else if (typeof value !== "object" && isKey(text, end))
        places.set(`${value}`.startsWith(mergeKey) ? "<<" : `${value}`, start);
    }
  };
}

/** js-yaml drops the empty lines after an escaped line break, in double quotes. This spells them as escapes. */
const withEscapedBreaks = (quoted: string): string =>
  quoted.replace(/\\(?:\r?\n((?:[ \t]*\r?\n)+)|.)/gs, (escape, lines?: string) =>
    lines ? `\\\n${lines.replace(/.*\r?\n/g, "\\n\\\n")}` : escape,
  );

/** Makes a listener that corrects, or refuses, what the parser would silently misread. */
function misreadingGuard(text: string): (event: string, state: State) => void {
  const mayDropLines = /\\\r?\n[ \t]*\r?\n/.test(text);
  let start = -1;
  return (event, state) => {
    const { kind, position } = state;
    if (event === "open") return void (start = position);
    // It would turn a list that is used as a key into text.
    if (kind === "sequence" && text[position - 1] === "]" && isKey(text, position))
      throw new ParseFault("syntax", state.line, badKey);
    if (mayDropLines && start >= 0 && kind === "scalar" && text[position - 1] === '"') {
      const quoted = /^(?:\s|#.*\r?\n)*("[^]*)/.exec(text.slice(start, position))?.[1];
      if (quoted) state.result = load(withEscapedBreaks(quoted));
    }
    start = -1;
  };
}

function faultOf({ reason, mark }: YAMLException, text: string): ParseFault {
  const line = lineAt(text, Math.min(mark.position, text.trimEnd().length));
  if (reason.includes("maxDepth")) return new ParseFault("limit", line, nestedTooDeep);
  return new ParseFault(
    "syntax",
    line,
    safeReasons.find(([pattern]) => pattern.test(reason))?.[1] ?? `invalid YAML: ${reason}`,
  );
}

/** The values in a stretch of YAML. An alias shares its anchor's value. Throws a `ParseFault`. */
export function parseYamlText(input: string, offsets?: Offsets): { values: unknown[]; text: string } {
  // Each respelling means another reading, so their number is bounded by the work.
  for (let text = input, budget = maxInputSize; ; budget -= text.length) {
    const listener = offsets ? recordOffsets(text, offsets) : misreadingGuard(text);
    try {
      // The parser counts scalars as levels too; the exact limit is applied to the values.
      const options = { schema, json: true, maxDepth: maxNesting + 3, listener };
      return { values: loadAll(text, null, options), text };
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const respelt = budget > 0 && respell(text, error);
      if (!respelt) throw faultOf(error, text);
      text = respelt;
    }
  }
}
