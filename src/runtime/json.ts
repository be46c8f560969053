import { DecodeError, EncodeError, maxDepth, tooDeep } from "./errors.js";
import { fromExact, isLarge, toExact } from "./exact.js";
import { isRecord, refuse, type Fields } from "./records.js";
import { decodeUtf8 } from "./text.js";
import { withErrorPath } from "./trace.js";

function deeper(depth: number): number {
  if (depth >= maxDepth) throw new DecodeError(tooDeep);
  return depth + 1;
}

/** Whether parsing may have rounded an integer. Also enforces the nesting limit. `fieldsV1` is large and holds none. */
export function hasLargeNumber(value: unknown, depth: number, skipped = "fieldsV1"): boolean {
  if (typeof value !== "object") return isLarge(value);
  depth = deeper(depth);
  let found = false;
  if (Array.isArray(value)) {
    for (const item of value) found = hasLargeNumber(item, depth, skipped) || found;
  } else {
    for (const key in value) {
      const child = (value as Fields)[key];
      if (typeof child !== "string" && key !== skipped) found = hasLargeNumber(child, depth, skipped) || found;
    }
  }
  return found;
}

/** Large integers cross the built-ins as strings that start with this; no input can guess it. */
const newMarker = (): string => `#${Math.random()}#`;

function parseExactly(text: string, rootHolder: object, rootKey: string): unknown {
  const marker = newMarker();
  const marked = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(+token) ? `"${marker}${token}"` : token,
  );
  const revive = (key: string, value: unknown): unknown => {
    if (typeof value !== "string" || !value.startsWith(marker)) return value;
    const digits = value.slice(marker.length);
    // A schema's bounds are Go's only doubles: their digits are a rounding already.
    return /^(m(ax|in)imum|multipleOf)$/.test(key) && `${+digits}` === digits ? +digits : BigInt(digits);
  };
  return fromExact(JSON.parse(marked, revive), rootHolder, rootKey);
}

/**
 * `JSON.parse` that keeps integers past 2^53 under `$exact`. A value that is itself such an integer, or an array
 * of them, keeps its digits in `holder`.
 */
export function parseJson(json: string | Uint8Array, holder: object = {}, key = ""): unknown {
  if (typeof json !== "string" && !ArrayBuffer.isView(json)) throw new DecodeError("expected text or a Uint8Array");
  let text = typeof json === "string" ? json : decodeUtf8(json, 0, json.length);
  if (text[0] === "\ufeff") text = text.slice(1);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The engine's message can quote the input, which may be a secret.
    const cause = (error as Error).message.replace(/, (\.\.\.)?".*/s, "");
    throw new DecodeError(text.startsWith("k8s\0") ? "expected JSON, got protobuf" : `invalid JSON: ${cause}`);
  }
  return hasLargeNumber(value, 0) && hasLargeNumber(value, 0, "") ? parseExactly(text, holder, key) : value;
}

/** Whether any object has kept digits. Refuses what `JSON.stringify` would silently turn into `null` or `{}`. */
function hasExactDigits(value: unknown, depth: number): boolean {
  if (typeof value !== "object") {
    if (
      typeof value === "number" ? !Number.isFinite(value) : typeof value === "bigint" || typeof value === "function"
    ) {
      refuse("a JSON value", value);
    }
    return false;
  }
  if (depth > maxDepth) throw new EncodeError(tooDeep);
  let found = false;
  if (Array.isArray(value)) {
    for (const item of value) found = hasExactDigits(item, depth + 1) || found;
    return found;
  }
  let isEmpty = true;
  for (const key in value) {
    isEmpty = false;
    if (key === "fieldsV1") continue;
    const child = (value as Fields)[key];
    if (typeof child !== "string") found = hasExactDigits(child, depth + 1) || key === "$exact" || found;
  }
  if (isEmpty && value && !isRecord(value) && !("toJSON" in value)) refuse("a JSON value", value);
  return found;
}

/** `JSON.stringify` that writes the digits kept under `$exact` in place of their rounded numbers. */
export function stringifyJson(root: unknown, indent?: number): string {
  const isExact = withErrorPath(root, (value) => hasExactDigits(value, 1));
  try {
    return isExact ? exactJson(toExact(root), indent) : JSON.stringify(root, null, indent);
  } catch (error) {
    // The check above passes over `fieldsV1`.
    throw new EncodeError((error as Error).message);
  }
}

/** The JSON of a value from `toExact`. */
export function exactJson(root: unknown, indent?: number): string {
  const marker = newMarker();
  const text = JSON.stringify(root, (_, value) => (typeof value === "bigint" ? marker + value : value), indent);
  return text.replace(new RegExp(`"${marker}(.*?)"`, "g"), "$1");
}
