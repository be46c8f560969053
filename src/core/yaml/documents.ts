import { parseEvents, YAMLException, type Event } from "js-yaml";
import { KubewireError, type Fields, type JsonValue } from "kubewire/runtime";
import { maxInputSize, maxNesting, nestedTooDeep, Source, tooLarge } from "./source.js";
import { buildValues, type Offsets, type Root } from "./values.js";

export interface Document {
  value: JsonValue;
  /** The line, from 1, of the key or item at a path, or of its nearest ancestor that is there. */
  lineOf(path: (string | number)[]): number;
}

function decode(input: Uint8Array, fileName: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(input);
  } catch {
    throw new KubewireError(`${fileName}: not UTF-8 text`);
  }
}

/** kubectl takes JSON objects one after another, as jq prints them. The markers go in without moving any line. */
const withDocumentMarkers = (text: string): string =>
  /^\s*\{\s*"/.test(text) ? text.replace(/(\}[ \t\r\n]*\n)\{/g, "$1--- {") : text;

function readEvents(source: Source): Event[] {
  try {
    // The parser counts scalars and some keys as levels too; the exact limit is applied to the values.
    return parseEvents(source.text, { maxDepth: maxNesting + 3 });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // Only the reasons about tags repeat any of the input.
    const reason = /tag (name|handle)/.test(error.reason) ? "malformed tag" : error.reason;
    return source.fail(error.mark?.position ?? 0, /maxDepth/.test(reason) ? nestedTooDeep : `invalid YAML: ${reason}`);
  }
}

function offsetOf({ value, offset }: Root, offsets: Offsets, path: (string | number)[]): number {
  for (const step of path) {
    const found = offsets.get(value)?.get(step);
    if (found === undefined) break;
    offset = found;
    value = (value as Fields)[step];
  }
  return offset;
}

/**
 * Reads YAML or JSON as kubectl does, and skips empty documents. Throws a `KubewireError` that names the file, the
 * line and the cause, for bad input and for input past the limits in `source.ts`.
 */
export function parseDocuments(input: string | Uint8Array, fileName: string): Document[] {
  if (input.length > maxInputSize) throw new KubewireError(`${fileName}: ${tooLarge}`);
  const source = new Source(withDocumentMarkers(typeof input === "string" ? input : decode(input, fileName)), fileName);
  // Lines are wanted only for messages, so the first request pays for them with a second reading.
  const offsets: Offsets = new Map();
  let located: Root[] | undefined;
  return buildValues(source, readEvents(source)).map(({ value }, index) => ({
    value: value as JsonValue,
    lineOf(path) {
      located ??= buildValues(source, readEvents(source), offsets);
      return source.lineAt(offsetOf(located[index]!, offsets, path));
    },
  }));
}
