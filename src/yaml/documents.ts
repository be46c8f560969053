// Mirrors `YAMLOrJSONDecoder.Decode` and `YAMLReader.Read` in apimachinery's pkg/util/yaml/decoder.go.
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { parseJson, type Fields, type JsonValue, type Key } from "kubewire/runtime";
import { InputError, Position } from "../core/input/errors.js";
import { causeOf } from "./causes.js";
import { maxAliasedValues, maxInputSize, maxNesting, tooLarge } from "./limits.js";
import { lineAt, mergeKey, ParseFault, parseYamlText, type Offsets } from "./parse.js";
import { expand, type Allowance } from "./values.js";

/** One YAML document, or one JSON object of a series. */
export interface Document {
  value: JsonValue;
  /** The line, from 1, of the key or item at a path, or of its nearest ancestor that is there. */
  lineOf(path: Key[]): number;
  /** The line of a second `kind` at the top level, as two objects have if the `---` between them is missing. */
  secondKindLine(): number | undefined;
}

/** A stretch of the input that is parsed by itself. */
interface Piece {
  text: string;
  /** Counted from 1. */
  firstLine: number;
  /** Its value, if it is JSON. */
  json?: unknown;
}

/** Decodes UTF-8, or UTF-16 with a byte-order mark, and drops the mark. */
export function textOf(input: string | Uint8Array, fileName: string): string {
  if (input.length > maxInputSize) throw new InputError("limit", new Position(fileName), tooLarge);
  if (typeof input === "string") return input.replace(/^\ufeff/, "");
  try {
    return new TextDecoder(getBOMEncoding(input) ?? "utf-8", { fatal: true }).decode(input);
  } catch {
    throw new InputError("encoding", new Position(fileName), "not UTF-8 text, nor UTF-16 with a byte-order mark");
  }
}

/** Where the JSON object that starts at `start` ends, if one does, within the limit on nesting. */
function jsonEnd(text: string, start: number): number | undefined {
  const tokens = /[^"{}[\]]*(?:"[^"\\]*(?:\\.[^"\\]*)*"|([{[])|([}\]]))/y;
  const opening = /\s*\{/y;
  tokens.lastIndex = opening.lastIndex = start;
  if (!opening.test(text)) return undefined;
  for (let depth = 0, token; depth <= maxNesting && (token = tokens.exec(text));) {
    if (token[1]) depth++;
    else if (token[2] && --depth === 0) return tokens.lastIndex;
  }
  return undefined;
}

/** JSON objects may follow one another. From the first that is not JSON on, lines of `---` separate YAML documents. */
function* piecesOf(text: string): Generator<Piece> {
  let [start, firstLine] = [0, 1];
  function cut(end: number, next = end): Piece {
    const piece = { text: text.slice(start, end), firstLine };
    firstLine += lineAt(text.slice(start, next), Infinity);
    start = next;
    return piece;
  }
  for (let end; (end = jsonEnd(text, start));) {
    let json: unknown;
    try {
      json = parseJson(text.slice(start, end), true);
    } catch {
      break;
    }
    yield { ...cut(end), json };
  }
  const separators = /(?<![^\n])---[ \t]*(?:#[^\n]*)?\r?(?:\n|$)/g;
  separators.lastIndex = start;
  for (const { index, 0: line } of text.matchAll(separators)) {
    const isAfterDirective = /(?<![^\n])%(?:YAML|TAG) [^\n]*\n$/.test(text.slice(Math.max(start, index - 200), index));
    if (!isAfterDirective) yield cut(index, index + line.length);
  }
  yield cut(text.length);
}

/** Lines are wanted only for messages, so the first request pays for them with a second reading. */
function lineFinder({ text: input, firstLine }: Piece): (document: number, path: Key[]) => number {
  const offsets: Offsets = new Map();
  let parsed: { values: unknown[]; text: string } | undefined;
  let lineStarts: number[] | undefined;
  return (document, path) => {
    const { values, text } = (parsed ??= parseYamlText(input, offsets));
    let value = values[document];
    let offset = text.search(/^[ \t]*[^\s#]/m);
    for (const step of path) {
      const found = offsets.get(value)?.get(`${step}`.startsWith(mergeKey) ? "<<" : step);
      if (found === undefined) break;
      [offset, value] = [found, (value as Fields)[step] ?? null];
    }
    lineStarts ??= Array.from(text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length);
    let low = 0;
    for (let high = lineStarts.length; low < high;) {
      const middle = (low + high) >> 1;
      if (lineStarts[middle]! <= offset) low = middle + 1;
      else high = middle;
    }
    return firstLine + low;
  };
}

function documentsIn(piece: Piece, left: Allowance): Document[] {
  const findLine = lineFinder(piece);
  const values = piece.json ? [piece.json] : parseYamlText(piece.text).values;
  function secondKindLine(): number | undefined {
    const [, second] = values.length === 1 ? piece.text.matchAll(/^["']?kind["']?[ \t]*:/gm) : [];
    return second && piece.firstLine + lineAt(piece.text, second.index);
  }
  return values.flatMap((parsed, index) => {
    if (parsed === null) return [];
    const lineOf = (path: Key[]): number => findLine(index, path);
    const value =
      piece.json ??
      expand(parsed, left, (code, keys, reason) => {
        throw new ParseFault(code, lineOf(keys) - piece.firstLine, reason);
      });
    return { value: value as JsonValue, lineOf, secondKindLine };
  });
}

/**
 * Reads YAML or JSON as kubectl does, and skips empty documents. Throws an `InputError` for bad input, and for input
 * past the limits in `limits.ts`. The error never quotes the input, which may hold credentials. With `onError`, a
 * document that does not parse is reported there instead, and the others are still read.
 */
export function parseDocuments(
  input: string | Uint8Array,
  fileName: string,
  onError?: (error: InputError) => void,
): Document[] {
  const text = textOf(input, fileName);
  const left = { values: text.length + maxAliasedValues, text: 2 * text.length + maxInputSize };
  return [...piecesOf(text)].flatMap((piece) => {
    try {
      return documentsIn(piece, left);
    } catch (fault) {
      if (!(fault instanceof ParseFault)) throw fault;
      const { code, line, message } = causeOf(fault, piece.text);
      const error = new InputError(code, new Position(fileName, piece.firstLine + line), message);
      if (!onError || code === "limit") throw error;
      onError(error);
      return [];
    }
  });
}
