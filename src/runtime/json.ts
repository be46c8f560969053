import { DecodeError, EncodeError, maxDepth, tooDeep } from "./errors.js";
import { fromExact, isBigint, isBound, isLarge, looksRounded, toExact } from "./exact.js";
import { checkPlain, exactInteger, isPlain, refuse, type Fields } from "./records.js";
import { decodeUtf8 } from "./text.js";
import { withErrorPath } from "./trace.js";

/** A string holds at most about 512 MiB. */
export const maxJsonBytes = 524288000;

// A resource's own `metadata.managedFields[].fieldsV1` is large and holds no numbers, so the walks below skip it. To
// tell it from a user's key of that name, they track which level they are at.
const elsewhere = 0;
const inManagedFields = 1;
const inMetadata = 2;
/** Also in a list of resources, and in a watch event. */
const inResource = 3;

function levelBelow(level: number, key: string): number {
  if (level === inMetadata) return key === "managedFields" ? inManagedFields : elsewhere;
  if (level !== inResource) return elsewhere;
  if (key === "metadata") return inMetadata;
  return key === "items" || key === "object" ? inResource : elsewhere;
}

/** Whether a parsed value has a rounded integer or a key like ours. Also enforces the nesting limit. */
export function mayBeInexact(value: unknown, level: number = inResource, depth = 1): boolean {
  if (typeof value !== "object") return isLarge(value);
  if (depth > maxDepth) throw new DecodeError(tooDeep);
  let found = false;
  if (Array.isArray(value)) {
    for (const item of value) found = mayBeInexact(item, level, depth + 1) || found;
    return found;
  }
  for (const key in value) {
    const child = (value as Fields)[key];
    if (typeof child === "string" || (level === inManagedFields && key === "fieldsV1")) continue;
    found = mayBeInexact(child, level && levelBelow(level, key), depth + 1) || key[0] === "$" || found;
  }
  return found;
}

/** Large integers pass through `JSON.parse` and `JSON.stringify` as strings that start with this random text. */
export const newMarker = (): string => `#${Math.random()}#`;

/** Matches each string and each number in JSON text. */
export const jsonTokens: RegExp = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

function parseExactly(text: string): unknown {
  const marker = newMarker();
  const marked = text.replace(jsonTokens, (token) => {
    if (/^-?\d{16,309}$/.test(token) && isLarge(+token)) return `"${marker}${token}"`;
    // A float such as 1.2345678901234567e18 needs digits too, or it could not be written again.
    return looksRounded(+token) ? `"${marker}${+token}"` : token;
  });
  return JSON.parse(marked, (key, value) => {
    const digits = typeof value === "string" && value.split(marker)[1];
    return !digits ? value : isBound(key) && `${+digits}` === digits ? +digits : BigInt(digits);
  });
}

/** JSON as a string without a BOM. Throws a `DecodeError` if it is neither text nor bytes, or is too long. */
export function jsonText(json: string | Uint8Array): string {
  if (typeof json !== "string" && !ArrayBuffer.isView(json)) throw new DecodeError("expected text or a Uint8Array");
  if (json.length > maxJsonBytes) throw new DecodeError("the JSON is longer than 500 MiB");
  const text = typeof json === "string" ? json : decodeUtf8(json, 0, json.length);
  return text[0] === "\ufeff" ? text.slice(1) : text;
}

/** `JSON.parse` that keeps integers past 2^53. The other arguments are those of `fromExact`. */
export function parseJson(json: string | Uint8Array, mayBeSaved?: boolean, holder?: object, key?: string): unknown {
  const text = jsonText(json);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The engine's message can quote the input, which may be a secret.
    const cause = (error as Error).message.replace(/, (\.\.\.)?".*/s, "");
    if (text.startsWith("k8s\0")) throw new DecodeError("expected JSON, got protobuf");
    throw new DecodeError(`invalid JSON: ${cause}`, undefined, "invalid-json");
  }
  // The second call checks the nesting limit in `fieldsV1`, which the first skipped and `fromExact` does not.
  return mayBeInexact(value, holder ? elsewhere : inResource) && mayBeInexact(value, elsewhere)
    ? fromExact(parseExactly(text), mayBeSaved, holder, key)
    : value;
}

/** As `mayBeInexact`, for a user's value. Refuses what `JSON.stringify` would silently drop or change. */
function checkJson(value: unknown, level: number, depth: number): boolean {
  if (typeof value !== "object") {
    if (typeof value !== "boolean" && typeof value !== "string" && !Number.isFinite(value))
      refuse("a JSON value", value);
    return isLarge(value);
  }
  if (depth > maxDepth) throw new EncodeError(tooDeep);
  let found = false;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      const item: unknown = value[index];
      if (typeof item !== "string") found = checkJson(item, level, depth + 1) || found;
    }
    return found;
  }
  if (value && !isPlain(value)) {
    // An invalid Date becomes null.
    if ("toJSON" in value) return (value as Date).toJSON() == null && refuse("a JSON value", value);
    checkPlain(value);
  }
  for (const key in value) {
    if (level === inManagedFields && key === "fieldsV1") continue;
    const child = (value as Fields)[key];
    if (typeof child === "string" || child === undefined) continue;
    found = checkJson(child, level && levelBelow(level, key), depth + 1) || key[0] === "$" || found;
  }
  return found;
}

/** The JSON of a value from `toExact`. */
export function exactJson(root: unknown, indent?: number): string {
  const marker = newMarker();
  const text = JSON.stringify(root, (_, value) => (isBigint(value) ? marker + value : value), indent);
  return text.replace(new RegExp(`"${marker}(.*?)"`, "g"), "$1");
}

/** `stringifyJson` without the error's path. */
export function printJson(root: unknown, indent?: number): string {
  const isInexact = checkJson(root, inResource, 1);
  try {
    if (!isInexact) return JSON.stringify(root, null, indent);
    const known = new Set<unknown>();
    const exact = toExact(root, (value) => isBigint(value) && known.add(Number(value)));
    // A large integer that was copied without its digits would be written as another.
    const lacksDigits = (value: unknown): boolean => known.has(value) || looksRounded(value);
    toExact(root, (value, key) => lacksDigits(value) && !isBound(key) && refuse(exactInteger, value));
    return exactJson(exact, indent);
  } catch (error) {
    // The check above passes over `fieldsV1`.
    throw error instanceof EncodeError ? error : new EncodeError((error as Error).message);
  }
}

/** `JSON.stringify` that writes kept digits in place of their rounded numbers. */
export const stringifyJson = (root: unknown, indent?: number): string =>
  withErrorPath(root, (value) => printJson(value, indent));

/** Replaces some characters in JSON text with their `\u` escapes. `characters` needs the flag `g`. */
export const escapeInJson = (text: string, characters: RegExp): string =>
  text.replace(characters, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
