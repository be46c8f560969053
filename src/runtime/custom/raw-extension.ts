// Go keeps a RawExtension as bytes, and compares those where a field is immutable. So a message keeps, as base64 under
// `$raw:<field>`, the bytes of each value that we would print otherwise, and an unchanged value goes back as it came.
import { exactDigits, fromExact, throughArrays, toExact, withDigits } from "../exact.js";
import { escapeInJson, exactJson, jsonTokens, newMarker, stringifyJson } from "../json.js";
import type { EmbeddedJson } from "../kind.js";
import { isRecord, type Fields, type Paths } from "../records.js";
import { fromBase64, toBase64 } from "../text.js";
import type { JsonValue } from "../types.js";
import { begin, end, putBytes } from "../wire/output.js";
import { counted, rawList, type Write } from "../wire/write.js";
import { parseCbor } from "./cbor.js";
import { embeddedText, parseEmbedded, readRaw } from "./embedded-json.js";

const utf8 = (text: string): Uint8Array => new TextEncoder().encode(text);

const isCbor = (raw: Uint8Array): boolean => raw[0] === 0xd9 && raw[1] === 0xd9 && raw[2] === 0xf7;

/** JSON is UTF-8, and the server's decoder trims a value. */
const fitsJson = (raw: Uint8Array): boolean => !isCbor(raw) && !/\ufffd|^\s|\s$/.test(new TextDecoder().decode(raw));

/** As `appendString` in Go's encoding/json escapes them. */
const withGoEscapes = (text: string): string => escapeInJson(text, /[<>&\u2028\u2029]/g);

const parseRaw = (raw: Uint8Array, holder: object, key: string): unknown =>
  isCbor(raw) ? fromExact(parseCbor(raw), false, holder, key) : parseEmbedded(raw, holder, key);

/** What we would print for the value of these bytes. */
function reprint(raw: Uint8Array): string {
  const holder = {};
  return withGoEscapes(exactJson(toExact(withDigits(parseRaw(raw, holder, "value"), exactDigits(holder, "value")))));
}

function keepIfReprintDiffers(holder: Fields, key: string, raw: Uint8Array): void {
  const [original, reprinted] = [raw, utf8(reprint(raw))].map((bytes) => toBase64(bytes, 0, bytes.length));
  if (original !== reprinted) ((holder[`$raw:${key}`] ??= []) as unknown[]).push(original);
}

/** The value of embedded bytes. `holder` keeps the bytes too, if we would print the value otherwise. */
export function adoptRaw(raw: Uint8Array, holder: object, key: string): JsonValue {
  const value = parseRaw(raw, holder, key);
  keepIfReprintDiffers(holder as Fields, key, raw);
  return value as JsonValue;
}

/** Reads a RawExtension that holds JSON or CBOR. `holder` keeps the original bytes where they are needed. */
export function readRawExtension(expected: number, holder: object = {}, key = ""): JsonValue {
  return readRaw(expected, (input, start, stop) => adoptRaw(input.subarray(start, stop), holder, key));
}

/** Makes a function that gives the bytes for the JSON of the field's value, or of one of its items. */
export function bytesIn(holder: Fields, key: string): (json: string) => Uint8Array {
  const originals = new Map(
    rawList(holder[`$raw:${key}`])
      .map(fromBase64)
      .map((raw) => [reprint(raw), raw]),
  );
  return (json) => {
    const text = withGoEscapes(json);
    return originals.get(text) ?? utf8(text);
  };
}

/** The writer of a field's RawExtension, or of each in its list. */
export function rawExtensionWriter(holder: object, key: string): Write {
  const bytesOf = bytesIn(holder as Fields, key);
  return (field, value, kept) => {
    begin(field);
    if (value != null) {
      begin(1);
      putBytes(bytesOf(embeddedText(value, kept)));
      end();
    }
    end();
    return counted(value);
  };
}

/** Prints a value whose strings are JSON's tokens, as they stood in the text. */
function joinTokens(tokens: unknown): string {
  if (Array.isArray(tokens)) return `[${tokens.map(joinTokens).join()}]`;
  if (!isRecord(tokens)) return `${tokens}`;
  return `{${Object.entries(tokens)
    .map(([key, child]) => `${key}:${joinTokens(child)}`)
    .join()}}`;
}

function keepBytesAt(paths: Paths, value: unknown, tokensOf: () => unknown): void {
  if (Array.isArray(value))
    value.forEach((item, index) => keepBytesAt(paths, item, () => (tokensOf() as unknown[])[index]));
  if (!isRecord(value)) return;
  for (const [key, below] of Object.entries(paths)) {
    const tokens = (): unknown => (tokensOf() as Fields | undefined)?.[`"${key}"`];
    if (typeof below === "object") keepBytesAt(below, value[key], tokens);
    else if (value[key] != null && !value[`$raw:${key}`] && tokens()) {
      for (const each of below === "list" && Array.isArray(tokens()) ? (tokens() as unknown[]) : [tokens()])
        keepIfReprintDiffers(value, key, utf8(joinTokens(each)));
    }
  }
}

/** A copy in which `hold` has replaced each value that has bytes of its own, unless JSON cannot carry them. */
function withPlaceholders(paths: Paths, value: unknown, hold: (text: string) => string): unknown {
  return throughArrays(value, (item) => {
    if (!isRecord(item)) return item;
    const copy = { ...item };
    for (const [key, below] of Object.entries(paths)) {
      if (item[key] == null) continue;
      if (typeof below === "object") copy[key] = withPlaceholders(below, item[key], hold);
      else if (item[`$raw:${key}`] && rawList(item[`$raw:${key}`]).map(fromBase64).every(fitsJson)) {
        const bytesOf = bytesIn(item, key);
        const held = (each: unknown): string => hold(new TextDecoder().decode(bytesOf(exactJson(toExact(each)))));
        const exact = withDigits(item[key], exactDigits(item, key));
        copy[key] = below === "list" && Array.isArray(exact) ? exact.map(held) : held(exact);
        delete copy[`$raw:${key}`];
      }
    }
    return copy;
  });
}

/** The JSON codec's part, for a kind with RawExtensions at these paths. */
export function rawExtensionsAt(paths: Paths): EmbeddedJson {
  return {
    keep(value, text, under) {
      let tokens: unknown;
      const tokensOf = (): unknown =>
        (tokens ??= JSON.parse(text.replace(jsonTokens, (token) => JSON.stringify(token))));
      keepBytesAt(paths, value, under ? () => (tokensOf() as Fields)[`"${under}"`] : tokensOf);
    },
    print(object) {
      const [marker, texts] = [newMarker(), [] as string[]];
      const text = withGoEscapes(
        stringifyJson(withPlaceholders(paths, object, (raw) => marker + (texts.push(raw) - 1))),
      );
      return text.replace(new RegExp(`"${marker}(\\d+)"`, "g"), (_, index) => texts[index]!);
    },
  };
}
