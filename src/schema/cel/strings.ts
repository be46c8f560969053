// cel-go's string extensions, which count code points, and Kubernetes' regex library, on RE2.
import { compilePattern } from "../../definitions/pattern.js";
import { charge, scanned } from "./budget.js";
import { listed } from "./collections.js";
import { areEqual, fail, type Library } from "./values.js";

const pointsOf = (text: unknown): string[] => Array.from(scanned(text));

function slice(points: string[], start: bigint | number, end: bigint | number = points.length): string {
  return start >= 0 && start <= end && end <= points.length
    ? points.slice(Number(start), Number(end)).join("")
    : fail("the index is out of range");
}

/** Both lists and strings have `indexOf` and `lastIndexOf`. */
const search =
  (direction: "indexOf" | "lastIndexOf") =>
  (holder: unknown, part: unknown, from?: bigint): bigint => {
    if (Array.isArray(holder))
      return BigInt(holder[direction === "indexOf" ? "findIndex" : "findLastIndex"]((item) => areEqual(item, part)));
    const [text, points] = [holder as string, pointsOf(holder)];
    if (from! > points.length) return part === "" ? from! : -1n;
    const found = text[direction](scanned(part), from === undefined ? undefined : slice(points, 0, from).length);
    return BigInt(found < 0 ? -1 : Array.from(text.slice(0, found)).length);
  };

function joined(parts: string[], separator = ""): string {
  charge((parts.length * separator.length) / 10);
  return parts.map(scanned).join(separator);
}

/** At most `most` parts, of which the last is the rest. A negative count is no limit. */
function split(text: string, separator: string, most = -1n): string[] {
  const parts = separator ? scanned(text).split(separator) : pointsOf(text);
  if (most < 0 || most >= parts.length) return parts;
  return most ? [...parts.slice(0, Number(most) - 1), parts.slice(Number(most) - 1).join(separator)] : [];
}

function replace(text: string, part: string, replacement: string, most = -1n): string {
  if (part) return joined(split(text, part, most < 0 ? most : most + 1n), replacement);
  const gaps = ["", ...pointsOf(text), ""];
  const count = most < 0 ? gaps.length : Number(most) + 1;
  return joined(gaps.slice(0, count), replacement) + gaps.slice(count).join("");
}

function patternFor(text: unknown, source: string): ReturnType<typeof compilePattern> {
  charge((scanned(text).length / 10) * (source.length / 4));
  try {
    return compilePattern(scanned(source));
  } catch {
    return fail("the pattern is not valid RE2");
  }
}

function findAll(text: string, source: string, most = -1n): string[] {
  const matcher = patternFor(text, source).matcher(text);
  const found: string[] = [];
  for (let end = -1; (most < 0 || found.length < most) && matcher.find(); end = matcher.end()) {
    // Go skips an empty match right after another.
    if (matcher.end() > end) found.push(matcher.group()!);
  }
  return found;
}

const quote = (text: string): string => JSON.stringify(scanned(text));

/** As `%s` prints a value. Within a list or a map, strings are quoted. */
export function show(value: unknown, isNested = false): string {
  if (Array.isArray(value))
    return `[${joined(
      value.map((item) => show(item, true)),
      ", ",
    )}]`;
  if (value instanceof Map)
    return `{${joined([...value].map(([key, item]) => `${show(key, true)}:${show(item, true)}`).sort(), ", ")}}`;
  if (value instanceof Date) return value.toISOString().replace(/(?:\.000|(\.\d+?)0*)Z$/, "$1Z");
  if (value instanceof Uint8Array) return new TextDecoder().decode(value);
  if (typeof value === "number" && isNested) return value.toFixed(6);
  return typeof value === "string" && isNested ? quote(value) : String(value);
}

function formatOne(value: unknown, verb: string, precision: number): string {
  if (verb === "s") return show(value);
  if (verb === "f") return (value as number).toFixed(precision);
  if (verb === "e") return (value as number).toExponential(precision);
  const bytes = typeof value === "string" ? new TextEncoder().encode(value) : value;
  const digits =
    bytes instanceof Uint8Array && /x/i.test(verb)
      ? Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")
      : BigInt(value as bigint).toString({ b: 2, o: 8, d: 10 }[verb] ?? 16);
  return verb === "X" ? digits.toUpperCase() : digits;
}

function format(template: string, values: unknown[]): string {
  let used = 0;
  return scanned(template).replace(/%(?:\.(\d+))?(.)/g, (_, precision = "6", verb: string) => {
    if (verb === "%") return verb;
    return used < values.length
      ? scanned(formatOne(values[used++], verb, +precision))
      : fail("too few values to format");
  });
}

export const strings: Library = {
  charAt: (text, index: bigint) => slice([...pointsOf(text), ""], index, index + 1n),
  indexOf: search("indexOf"),
  lastIndexOf: search("lastIndexOf"),
  lowerAscii: (text) => scanned(text).replace(/[A-Z]+/g, (letters) => letters.toLowerCase()),
  upperAscii: (text) => scanned(text).replace(/[a-z]+/g, (letters) => letters.toUpperCase()),
  substring: (text, start, end) => slice(pointsOf(text), start, end),
  join: (parts, separator) => joined(listed(parts), separator),
  replace,
  split,
  format,
  "strings.quote": quote,
  matches: (text, source) => patternFor(text, source).test(text),
  find: (text, source) => findAll(text, source, 1n)[0] ?? "",
  findAll,
};
