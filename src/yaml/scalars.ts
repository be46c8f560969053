// Mirrors `resolve` in go-yaml v2's resolve.go, through which kubectl reads YAML.
import { fromBase64, withPrintedDigits } from "kubewire/runtime";

/** An integer past 2^53 is a bigint until it is placed in its object. */
export type Scalar = null | boolean | number | bigint | string;

const spellings = (words: string, value: Scalar): [string, Scalar][] => words.split(" ").map((word) => [word, value]);

const keywords = new Map<string, Scalar>([
  ["", null],
  ...spellings("~ null Null NULL", null),
  ...spellings("y Y yes Yes YES true True TRUE on On ON", true),
  ...spellings("n N no No NO false False FALSE off Off OFF", false),
  ...spellings(".nan .NaN .NAN", NaN),
  ...spellings(".inf .Inf .INF +.inf +.Inf +.INF", Infinity),
  ...spellings("-.inf -.Inf -.INF", -Infinity),
]);

const integer = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)$/i;
const float = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/** Go reads an integer that fits neither int64 nor uint64 as a float, or else as text. */
function readInteger(text: string): number | bigint | undefined {
  const [, sign, digits] = integer.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const literal = digits.replace(/^0(?=\d)/, "0o");
  const magnitude = Number(literal);
  if (Number.isSafeInteger(magnitude)) return sign === "-" ? 0 - magnitude : magnitude;
  if (magnitude > 2 ** 64) return undefined;
  const value = sign === "-" ? -BigInt(literal) : BigInt(literal);
  return value >= -(2n ** 63n) && value < 2n ** 64n ? value : undefined;
}

/** What an unquoted scalar means to kubectl: YAML 1.1, without timestamps and base 60. */
export function resolvePlain(text: string): Scalar {
  const keyword = text.length > 5 ? undefined : keywords.get(text);
  if (keyword !== undefined) return keyword;
  if (!/^[-+.\d]/.test(text)) return text;
  const bare = text.replaceAll("_", "");
  return readInteger(bare) ?? (float.test(bare) && Number.isFinite(+bare) ? withPrintedDigits(+bare) : text);
}

const tagAccepts = new Map<string, (value: Scalar) => boolean>([
  ["null", (value) => value === null],
  ["bool", (value) => typeof value === "boolean"],
  ["int", (value) => typeof value === "bigint" || Number.isInteger(value)],
  ["float", (value) => typeof value === "bigint" || typeof value === "number"],
]);

/** A scalar under a tag such as `!!int`, or undefined if it does not fit. Under an unknown tag it is text. */
export function resolveTagged(tag: string, text: string): Scalar | undefined {
  const name = /^tag:yaml\.org,2002:(\w+)$/.exec(tag)?.[1] ?? "";
  if (name === "binary") {
    try {
      return new TextDecoder().decode(fromBase64(text));
    } catch {
      return undefined;
    }
  }
  const accepts = tagAccepts.get(name);
  if (!accepts) return text;
  const value = resolvePlain(text);
  return accepts(value) ? value : undefined;
}
