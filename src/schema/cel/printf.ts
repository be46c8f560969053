// The method `format` of strings, as in `'%s has %d'.format([name, count])`, and `strings.quote`.
import { UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { charge, readText } from "./budget.js";
import { compare } from "./compare.js";
import { toText } from "./conversions.js";
import { Duration, fail, noOverload, Opaque, Timestamp, typeNameOf, type Library } from "./values.js";

const escapeLetters = new Map(Array.from('\x07\b\f\n\r\t\v\\"', (character, at) => [character, 'abfnrtv\\"'[at]!]));

const hex = (code: number, digits: number): string => code.toString(16).padStart(digits, "0");

/** In double quotes, with an escape for each character that `escaped` matches. */
function quote(text: string, escaped: RegExp): string {
  const body = readText(text).replace(escaped, (character) => {
    const code = character.codePointAt(0)!;
    const numeric = code < 0x80 ? `x${hex(code, 2)}` : code < 0x10000 ? `u${hex(code, 4)}` : `U${hex(code, 8)}`;
    return `\\${escapeLetters.get(character) ?? numeric}`;
  });
  return `"${body}"`;
}

const unprintable = /[\\"]|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu;

/** JavaScript rounds a tie up, and Go to the even digit. `print` writes a number with that many decimal places. */
function roundToEven(print: (places: number) => string, places: number): string {
  const [exact = "", exponent] = print(100).split("e");
  const end = exact.indexOf(".") + 1 + places;
  const truncated = exact.slice(0, end).replace(/\.$/, "");
  const staysEven = /^50*$/.test(exact.slice(end)) && /[02468]$/.test(truncated);
  return staysEven ? truncated + (exponent ? `e${exponent}` : "") : print(places);
}

const signOf = (value: number): string => (value < 0 || Object.is(value, -0) ? "-" : "");

/** As Go's `%f`, which keeps the sign of zero and never uses an exponent. */
function toFixed(value: number, precision: number): string {
  const magnitude = Math.abs(value);
  if (magnitude >= 1e21) return signOf(value) + BigInt(magnitude) + (0).toFixed(precision).slice(1);
  return signOf(value) + roundToEven((places) => magnitude.toFixed(places), precision);
}

/** Within a list or a map, values are written much as in CEL's source. */
function printNested(value: unknown): string {
  if (typeof value === "string") return quote(value, unprintable);
  if (typeof value === "number") return Number.isFinite(value) ? toFixed(value, 6) : `"${toText(value)}"`;
  if (value instanceof Uint8Array) return `b${quote(toText(value), unprintable)}`;
  if (value instanceof Timestamp) return `timestamp("${toText(value)}")`;
  return value instanceof Duration ? `duration("${toText(value)}")` : print(value);
}

const printKey = (key: unknown): string =>
  /^(string|bool|int|uint)$/.test(typeNameOf(key)) ? printNested(key) : noOverload("%s", key);

/** As `%s` prints a value. */
function print(value: unknown): string {
  charge(0.1);
  if (Array.isArray(value)) return readText(`[${value.map(printNested).join(", ")}]`);
  if (value instanceof Map) {
    const entries = Array.from(value, ([key, item]) => [printKey(key), printNested(item)]);
    entries.sort(([left], [right]) => compare(left, right));
    return readText(`{${entries.map((entry) => entry.join(":")).join(", ")}}`);
  }
  if (value instanceof Opaque) return value.typeName === "type" ? value.identity : noOverload("%s", value);
  return value === null ? "null" : toText(value);
}

const superscript = (text: string): string => text.replace(/./g, (sign) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[+sign] ?? "⁻");

/** `%f` and `%e` follow the locale en-US: `1,234.50` and `1.234500×10⁰³`. */
function printDouble(given: unknown, verb: string, precision: number): string {
  const value = typeof given === "string" && /^(NaN|-?Infinity)$/.test(given) ? Number(given) : given;
  if (typeof value !== "number") return noOverload(`%${verb}`, value);
  // For `%e`, the server takes the precision as a width.
  const width = verb === "e" ? precision : 0;
  charge(width / 10);
  if (!Number.isFinite(value)) return `${value}`.replace("Infinity", "∞").padStart(width);
  if (verb === "f")
    return toFixed(value === 0 ? 0 : value, precision).replace(/\d+/, (whole) => BigInt(whole).toLocaleString("en-US"));
  const [digits, exponent] = roundToEven((places) => Math.abs(value).toExponential(places), 6).split("e");
  const power = superscript(exponent!.replace("+", "").replace(/\d+/, (count) => count.padStart(2, "0")));
  return `${value < 0 ? "-" : ""}${digits}×10${power}`.padStart(width);
}

const radixes: Record<string, number> = { b: 2, o: 8, d: 10, x: 16 };

function printClause(value: unknown, verb: string, precision: number): string {
  if (verb === "s") return print(value);
  if (verb === "f" || verb === "e") return printDouble(value, verb, precision);
  if (verb === "X") return printClause(value, "x", precision).toUpperCase();
  const radix = radixes[verb] ?? fail(`there is no format %${verb}`);
  if (typeof value === "bigint" || value instanceof UnsignedInt) return value.valueOf().toString(radix);
  if (verb === "b" && typeof value === "boolean") return value ? "1" : "0";
  const bytes = typeof value === "string" ? new TextEncoder().encode(value) : value;
  if (verb !== "x" || !(bytes instanceof Uint8Array)) return noOverload(`%${verb}`, value);
  return Array.from(bytes, (byte) => hex(byte, 2)).join("");
}

/** Matches `%%`, or a clause with its precision and its verb. */
export const clausePattern: RegExp = /%%|%(?:\.(\d+))?(.?)/gs;

function format(template: string, values: unknown[]): string {
  let used = 0;
  return readText(template).replace(clausePattern, (clause, precision = "6", verb: string) => {
    if (clause === "%%") return "%";
    if (used === values.length) fail("too few values to format");
    return readText(printClause(values[used++], verb, +precision));
  });
}

/** The two functions that print values. */
export const printf: Library = {
  format,
  // oxlint-disable-next-line no-control-regex -- these are the characters that have a letter as their escape
  "strings.quote": (text) => quote(text, /[\x07-\r\\"]/g),
};
