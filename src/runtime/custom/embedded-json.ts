import { EncodeError, maxDepth, tooDeep, type DecodeError } from "../errors.js";
import { exactDigits, isExactRecord, takeExact } from "../exact.js";
import { parseJson } from "../json.js";
import { isRecord, mayBeRecord, refuse } from "../records.js";
import type { JsonValue } from "../types.js";
import { advance, bytes, enter, fail, leave, position, span, tag, view } from "../wire/cursor.js";
import { begin, end, putByte, putJsonString, putText } from "../wire/output.js";
import { stringAt } from "../wire/strings.js";
import { counted } from "../wire/write.js";
import { parseCbor } from "./cbor.js";

/** Parses JSON that lies inside protobuf, and reports a fault at its field. */
export function parseEmbedded(json: string | Uint8Array, holder?: object, key?: string): JsonValue {
  // Enums and defaults are mostly plain words, which need no parser.
  if (typeof json === "string" && /^"[ !#-[\]-~]*"$/.test(json)) return json.slice(1, -1);
  try {
    return parseJson(json, holder, key) as JsonValue;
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

export function readJson(expected: number, holder?: object, key?: string): JsonValue {
  return readRaw(expected, (input, start, stop) => parseEmbedded(stringAt(input, view, start, stop), holder, key));
}

export function readRawExtension(expected: number, holder: object = {}, key = ""): JsonValue {
  return readRaw(expected, (input, start, stop) => {
    const raw = input.subarray(start, stop);
    const isCbor = raw[0] === 0xd9 && raw[1] === 0xd9 && raw[2] === 0xf7;
    return isCbor ? parseCbor(raw, holder, key) : parseEmbedded(raw, holder, key);
  });
}

/** Writes compact JSON, and refuses what `JSON.stringify` would change or drop. */
function putJson(value: unknown, kept: string[] | undefined, depth: number): void {
  if (typeof value === "string") return putJsonString(value);
  if (value === null || typeof value === "boolean" || Number.isFinite(value))
    return putText(takeExact(kept, value) ?? `${value}`);
  if (depth > maxDepth) throw new EncodeError(tooDeep);
  let count = 0;
  if (Array.isArray(value)) {
    putByte(91);
    for (const item of value) {
      if (count++) putByte(44);
      putJson(item, kept, depth + 1);
    }
    return putByte(93);
  }
  if (!mayBeRecord(value)) refuse("a JSON value", value);
  putByte(123);
  for (const key in value) {
    const child = value[key];
    if (child === undefined || isExactRecord(key, child)) continue;
    if (count++) putByte(44);
    putJsonString(key);
    putByte(58);
    putJson(child, typeof child === "number" || Array.isArray(child) ? exactDigits(value, key) : undefined, depth + 1);
  }
  if (count === 0 && !isRecord(value)) refuse("a JSON value", value);
  putByte(125);
}

export function writeJson(field: number, value: unknown, kept?: string[]): number {
  begin(field);
  if (value != null) {
    begin(1);
    putJson(value, kept, 1);
    end();
  }
  end();
  return counted(value);
}
