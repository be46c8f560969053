import { maxDepth, type DecodeError } from "../errors.js";
import { isLarge } from "../exact.js";
import { parseJson, printJson } from "../json.js";
import { isPlain, type Fields } from "../records.js";
import type { JsonValue } from "../types.js";
import { advance, bytes, enter, fail, leave, position, span, tag, view } from "../wire/cursor.js";
import { begin, end, putByte, putJsonString, putText, restart } from "../wire/output.js";
import { stringAt } from "../wire/strings.js";
import { counted } from "../wire/write.js";

/** Parses JSON that lies inside protobuf, and reports a fault at its field. */
export function parseEmbedded(json: string | Uint8Array, holder: object = {}, key?: string): JsonValue {
  try {
    return parseJson(json, false, holder, key) as JsonValue;
  } catch (error) {
    return fail((error as DecodeError).message);
  }
}

/** Reads a message whose one field holds bytes; none, or no bytes, is `null`. */
export function readRaw<T>(expected: number, convert: (input: Uint8Array, start: number, stop: number) => T): T | null {
  enter(expected, "s");
  let value: T | null = null;
  if (tag === 10) {
    const stop = span();
    if (stop > position) value = convert(bytes, position, stop);
    advance(stop);
  }
  leave();
  return value;
}

/** Reads the `JSON` message of apiextensions. `holder` keeps the digits of a large integer under `key`. */
export function readJson(expected: number, holder?: object, key?: string): JsonValue {
  return readRaw(expected, (input, start, stop) => {
    const json = stringAt(input, view, start, stop);
    // Enums and defaults are mostly plain words, which need no parser.
    return /^"[ !#-[\]-~]*"$/.test(json) ? json.slice(1, -1) : parseEmbedded(json, holder, key);
  });
}

/** Writes compact JSON quickly. Gives false on anything but plain data without large integers. */
function putJson(value: unknown, depth: number): boolean {
  if (typeof value === "string") putJsonString(value);
  else if (value === null || typeof value === "boolean" || (Number.isFinite(value) && !isLarge(value)))
    putText(`${value}`);
  else if (typeof value !== "object" || depth > maxDepth) return false;
  else if (Array.isArray(value)) {
    putByte(91);
    for (let index = 0; index < value.length; index++) {
      if (index) putByte(44);
      if (!putJson(value[index], depth + 1)) return false;
    }
    putByte(93);
  } else {
    if (!isPlain(value)) return false;
    let count = 0;
    putByte(123);
    for (const key in value) {
      if (count++) putByte(44);
      putJsonString(key);
      putByte(58);
      if (key[0] === "$" || !putJson((value as Fields)[key], depth + 1)) return false;
    }
    putByte(125);
  }
  return true;
}

/** The JSON of a field's value, whose own digits are `kept` in the message around it. */
export const embeddedText = (value: unknown, kept?: string[]): string =>
  printJson({ "": value, $exact: kept?.length ? { "": kept } : undefined }).slice(4, -1);

/** Writes any JSON value as the `JSON` message of apiextensions. */
export function writeJson(field: number, value: unknown, kept?: string[]): number {
  begin(field);
  if (value != null) {
    begin(1);
    if (!putJson(value, 1)) {
      restart();
      putText(embeddedText(value, kept));
    }
    end();
  }
  end();
  return counted(value);
}
