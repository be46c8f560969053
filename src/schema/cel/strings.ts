// The methods of strings, with cel-go's extensions. Indexes and sizes count code points.
import { charge, readList, readText } from "./budget.js";
import { areEqual } from "./compare.js";
import { fail, noOverload, type Library } from "./values.js";

const pointsOf = (text: unknown): string[] => Array.from(readText(text));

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
    if (from !== undefined && part === "") return from;
    if (from !== undefined && from >= points.length) return -1n;
    const found = text[direction](readText(part), from === undefined ? undefined : slice(points, 0, from).length);
    return BigInt(found < 0 ? -1 : Array.from(text.slice(0, found)).length);
  };

function join(parts: string[], separator = ""): string {
  charge((parts.length * separator.length) / 10);
  return parts.map(readText).join(separator);
}

/** At most `most` parts, of which the last is the rest. A negative count is no limit. */
function split(text: string, separator: string, most = -1n): string[] {
  const parts = separator === "" ? pointsOf(text) : readText(text).split(readText(separator));
  if (most < 0 || most >= parts.length) return parts;
  return most ? [...parts.slice(0, Number(most) - 1), parts.slice(Number(most) - 1).join(separator)] : [];
}

function replace(text: string, part: string, replacement: string, most = -1n): string {
  if (part !== "") return join(split(text, part, most < 0 ? most : most + 1n), readText(replacement));
  const gaps = ["", ...pointsOf(text), ""];
  const count = most < 0 ? gaps.length : Number(most) + 1;
  return join(gaps.slice(0, count), readText(replacement)) + gaps.slice(count).join("");
}

/** As Go's `strings.TrimSpace`. Unlike JavaScript's `trim`, it removes U+0085 and keeps U+FEFF. */
export function trimSpace(text: string): string {
  const isSpace = (at: number): boolean => /\p{White_Space}/u.test(text[at] ?? "");
  let [start, end] = [0, text.length];
  while (isSpace(start)) start++;
  while (end > start && isSpace(end - 1)) end--;
  return text.slice(start, end);
}

/** For the many functions whose price on the server is less than that of reading the whole string. */
function skim(text: unknown): string {
  if (typeof text !== "string") fail("expected a string");
  charge(text.length / 100);
  return text;
}

function size(value: unknown): bigint {
  if (typeof value === "string")
    return BigInt(skim(value).length - (value.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0));
  if (Array.isArray(value) || value instanceof Uint8Array) return BigInt(value.length);
  return value instanceof Map ? BigInt(value.size) : noOverload("size", value);
}

/** The methods of strings. Other types share `size`, `indexOf` and `lastIndexOf`. */
export const strings: Library = {
  size,
  contains: (text, part) => skim(text).includes(skim(part)),
  startsWith: (text, part) => skim(text).startsWith(skim(part)),
  endsWith: (text, part) => skim(text).endsWith(skim(part)),
  trim: (text) => trimSpace(readText(text)),
  charAt: (text, index: bigint) => slice([...pointsOf(text), ""], index, index + 1n),
  indexOf: search("indexOf"),
  lastIndexOf: search("lastIndexOf"),
  lowerAscii: (text) => readText(text).replace(/[A-Z]+/g, (letters) => letters.toLowerCase()),
  upperAscii: (text) => readText(text).replace(/[a-z]+/g, (letters) => letters.toUpperCase()),
  substring: (text, start, end) => slice(pointsOf(text), start, end),
  join: (parts, separator) => join(readList(parts), separator),
  replace,
  split,
};
