// CEL's conversions between types. They read and print numbers as Go's strconv does.
import { UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { charge, readText } from "./budget.js";
import { numberOf } from "./compare.js";
import { printDuration, printTimestamp, unixSecondsOf } from "./time.js";
import { checkedInt, Duration, fail, noOverload, Opaque, Timestamp, typeNameOf, type Library } from "./values.js";

/** Leading zeros are skipped, so that a long text is refused without being converted. */
function parseInteger(text: string, pattern: RegExp): bigint {
  const [, sign, digits] = pattern.exec(readText(text)) ?? fail("not an integer");
  return BigInt(sign! + digits!);
}

function toInt(value: unknown): bigint {
  if (typeof value === "string") return checkedInt(parseInteger(value, /^([+-]?)0*(\d{1,20})$/));
  if (typeof value === "number")
    return Math.abs(value) < 2 ** 63 ? BigInt(Math.trunc(value)) : fail("integer overflow");
  if (value instanceof Timestamp) return unixSecondsOf(value);
  return value instanceof Duration ? value.nanos : checkedInt(BigInt(numberOf(value) ?? noOverload("int", value)));
}

function toUint(value: unknown): UnsignedInt {
  if (typeof value === "string") return new UnsignedInt(parseInteger(value, /^()0*(\d{1,20})$/));
  const number = numberOf(value) ?? noOverload("uint", value);
  if (!(number >= 0 && number < 2 ** 64)) fail("unsigned integer overflow");
  return new UnsignedInt(typeof number === "number" ? BigInt(Math.trunc(number)) : number);
}

/** Of a number without a sign. NaN if the text is not one. */
function parseMagnitude(text: string): number {
  const [, whole, fraction = "", power] = /^0x([\da-f]*)(?:\.([\da-f]*))?p([+-]?\d+)$/i.exec(text) ?? [];
  if (power) return parseInt(whole + fraction, 16) * 2 ** (+power - 4 * fraction.length);
  const plain = text.replace(/(?<=\d)_(?=\d)/g, "");
  return /^(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
}

function parseDouble(text: string): number {
  if (/^nan$/i.test(text)) return NaN;
  const [sign, unsigned] = [text[0] === "-" ? -1 : 1, text.replace(/^[+-]/, "")];
  if (/^inf(inity)?$/i.test(unsigned)) return sign * Infinity;
  const magnitude = parseMagnitude(unsigned);
  return Number.isFinite(magnitude) ? sign * magnitude : fail("not a number");
}

function toBool(value: unknown): boolean {
  if (typeof value === "boolean") return value;
  if (/^(1|t|T|true|True|TRUE)$/.test(readText(value))) return true;
  return /^(0|f|F|false|False|FALSE)$/.test(value as string) ? false : fail("not a boolean");
}

/** As Go's `%g`, which writes a million as `1e+06`. */
function printDouble(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf";
  if (Object.is(value, -0)) return "-0";
  const magnitude = Math.abs(value);
  if (value === 0 || (magnitude >= 1e-4 && magnitude < 1e6)) return `${value}`;
  return value.toExponential().replace(/(?<=e[+-])\d$/, "0$&");
}

function decode(bytes: Uint8Array): string {
  charge(bytes.length / 10);
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return fail("the bytes are not UTF-8");
  }
}

/** CEL's `string()`. */
export function toText(value: unknown): string {
  if (typeof value === "number") return printDouble(value);
  if (typeof value !== "object" || value instanceof UnsignedInt) return `${value}`;
  if (value instanceof Uint8Array) return decode(value);
  if (value instanceof Timestamp) return printTimestamp(value);
  if (value instanceof Duration) return printDuration(value);
  return value instanceof Opaque && value.typeName.startsWith("net.") ? value.identity : noOverload("string", value);
}

const typeNamed = (name: string): Opaque => new Opaque("type", name, undefined);

/** The value, if it or its first item has the type that the checker calls `name`. */
function expectType(value: unknown, name: string): unknown {
  const sample = Array.isArray(value) ? value[0] : value;
  const isRight = sample === undefined || typeNameOf(sample).toLowerCase().endsWith(name);
  return isRight ? value : fail(`expected a value of type ${name}, not ${typeNameOf(sample)}`);
}

/** The conversions, apart from those to timestamps and durations. */
export const conversions: Library = {
  int: toInt,
  uint: toUint,
  double: (value) =>
    typeof value === "string" ? parseDouble(readText(value)) : Number(numberOf(value) ?? noOverload("double", value)),
  bool: toBool,
  string: toText,
  bytes: (value) => (value instanceof Uint8Array ? value : new TextEncoder().encode(readText(value))),
  dyn: (value) => value,
  type: (value) => typeNamed(typeNameOf(value)),
  "@type": typeNamed,
  "@expect": expectType,
};
