import fc from "fast-check";
import type { Rule, Schema } from "../../definitions/schema.js";
import { stringFormatOf, type StringFormat } from "../formats/strings.js";

export const dnsLabels: fc.Arbitrary<string> = fc.stringMatching(/^[a-z][a-z0-9]{0,8}$/);

const times = (): fc.Arbitrary<string> =>
  fc.integer({ min: 0, max: 2 ** 32 }).map((seconds) => new Date(seconds * 1000).toISOString().replace(".000", ""));

const formatted: Record<StringFormat, () => fc.Arbitrary<string>> = {
  bsonobjectid: () => fc.stringMatching(/^[0-9a-f]{24}$/),
  byte: () => fc.base64String({ minLength: 4 }),
  cidr: () =>
    fc.oneof(fc.tuple(fc.ipV4(), fc.nat(32)), fc.tuple(fc.ipV6(), fc.nat(128))).map((parts) => parts.join("/")),
  creditcard: () => fc.stringMatching(/^4\d{15}$/),
  date: () => times().map((time) => time.slice(0, 10)),
  datetime: times,
  duration: () => fc.stringMatching(/^(\d{1,3}(h|m|s|ms)){1,2}$/),
  email: () => fc.emailAddress(),
  hexcolor: () => fc.stringMatching(/^#[0-9a-f]{6}$/),
  hostname: () => fc.domain(),
  ipv4: () => fc.ipV4(),
  ipv6: () => fc.ipV6(),
  isbn: () => fc.stringMatching(/^\d{10}(\d{3})?$/),
  isbn10: () => fc.stringMatching(/^\d{10}$/),
  isbn13: () => fc.stringMatching(/^\d{13}$/),
  k8slongname: () => fc.domain(),
  k8sshortname: () => dnsLabels,
  mac: () => fc.stringMatching(/^([0-9a-f]{2}:){5}[0-9a-f]{2}$/),
  password: () => fc.string(),
  rgbcolor: () => fc.tuple(fc.nat(255), fc.nat(255), fc.nat(255)).map((channels) => `rgb(${channels.join()})`),
  ssn: () => fc.stringMatching(/^\d{3}-\d\d-\d{4}$/),
  uri: () => fc.webUrl(),
  uuid: () => fc.uuid(),
  uuid3: () => fc.uuid({ version: 3 }),
  uuid4: () => fc.uuid({ version: 4 }),
  uuid5: () => fc.uuid({ version: 5 }),
};

const asciiClasses: Record<string, string> = {
  "[:alnum:]": "a-zA-Z0-9",
  "[:alpha:]": "a-zA-Z",
  "[:ascii:]": " -~",
  "[:blank:]": " \\t",
  "[:digit:]": "0-9",
  "[:graph:]": "!-~",
  "[:lower:]": "a-z",
  "[:print:]": " -~",
  "[:space:]": " \\t",
  "[:upper:]": "A-Z",
  "[:word:]": "\\w",
  "[:xdigit:]": "0-9a-fA-F",
};

/** An expression that fast-check can read and whose matches mostly match the RE2 pattern. It is never run. */
function approximate(pattern: string): RegExp {
  const tokens = /\\[pP](?:\{\w+\}|\w)|\\.|\[:\w+:\]|\(\?[-imsU]+[:)]|\(\?P?<\w+>|[*+?}]\?/gs;
  const source = pattern.replace(tokens, (token) => {
    if (/^\\p/i.test(token)) return /^\\p\{?N/.test(token) ? "\\d" : "\\w";
    if (token[0] === "\\") return { "\\A": "^", "\\z": "$", "\\b": "", "\\B": "" }[token] ?? token;
    if (token[0] === "(") return token.endsWith(")") ? "" : "(?:";
    return token[0] === "[" ? (asciiClasses[token] ?? token) : token[0]!;
  });
  return new RegExp(source);
}

function buildStrings(schema: Schema): fc.Arbitrary<string> {
  const { pattern, minLength = 0, maxLength } = schema;
  const format = stringFormatOf(schema);
  const plain = format
    ? formatted[format]()
    : fc.oneof(
        { withCrossShrink: true },
        { weight: 5, arbitrary: fc.string({ minLength, maxLength }) },
        { weight: 1, arbitrary: fc.string({ minLength, maxLength, unit: "grapheme-composite" }) },
      );
  if (!pattern) return plain;
  try {
    const matching = fc.stringMatching(approximate(pattern), { size: minLength > 10 ? "medium" : "small" });
    return format ? fc.oneof(matching, plain) : matching;
  } catch {
    // Some syntax has no counterpart. If no plain string matches either, the caller says so.
    return plain;
  }
}

/** fast-check takes milliseconds to read a pattern, and a large CRD repeats the same few thousands of times. */
const builtStrings = new Map<string, fc.Arbitrary<string>>();

/** Candidates for a string; the caller keeps those that are valid. */
export function strings(schema: Schema): fc.Arbitrary<string> {
  const key = JSON.stringify([schema.pattern, schema.minLength, schema.maxLength, stringFormatOf(schema)]);
  return builtStrings.get(key) ?? builtStrings.set(key, buildStrings(schema)).get(key)!;
}

/** Candidates for a number; the caller keeps those that are valid. */
export function numbers({ type, format, minimum, maximum, multipleOf = 0 }: Schema): fc.Arbitrary<number> {
  const limit = format === "int32" ? 2 ** 31 - 1 : Number.MAX_SAFE_INTEGER;
  const low = Math.max(minimum ?? -limit, -limit);
  const high = Math.min(maximum ?? limit, limit);
  const step = multipleOf > 0 ? multipleOf : 1;
  const min = Math.max(Math.ceil(low / step), -limit);
  const max = Math.min(Math.floor(high / step), limit);
  // Converters go wrong on everyday values as well as on extreme ones. Adding 0 turns -0, which JSON lacks, into 0.
  const near = Math.min(Math.max(0, min), max);
  const ranges = [1000, Infinity].map((reach) => ({
    min: Math.max(min, near - reach),
    max: Math.min(max, near + reach),
  }));
  const multiples = min > max ? [] : ranges.map((range) => fc.integer(range).map((count) => count * step + 0));
  const fractions = low > high ? [] : [fc.double({ min: low, max: high, noNaN: true }).map((value) => value + 0)];
  const choices = type === "integer" || multipleOf ? multiples : [...multiples, ...fractions];
  return choices.length > 0 ? fc.oneof({ withCrossShrink: true }, ...choices) : fc.constant(low);
}

const byFunction: [RegExp, () => fc.Arbitrary<string>][] = [
  [/duration\(/, formatted.duration],
  [/\bint\(/, () => fc.nat(999).map(String)],
  [/timestamp\(/, times],
  [/url\(/i, formatted.uri],
  [/\b(is)?ip\(/i, formatted.ipv4],
  [/cidr\(/i, formatted.cidr],
  [/quantity\(/i, () => fc.stringMatching(/^[1-9]\d{0,2}(m|Mi|Gi)?$/)],
  [/semver\(/i, () => fc.stringMatching(/^\d\.\d\.\d$/)],
];

/** Strings that CEL rules are likely to ask for: their literals, their patterns' matches, and what their functions read. */
export function stringsForRules(rules: Rule[]): fc.Arbitrary<string>[] {
  const source = rules.map(({ rule }) => rule).join("\n");
  const found = [...source.matchAll(/(matches\(\s*)?(r?)(["']{3}|["'])((?:\\.|[^\\])*?)\3/g)];
  const textOf = ([, , isRaw, , text]: RegExpMatchArray): string => (isRaw ? text! : text!.replaceAll("\\\\", "\\"));
  const literals = found.filter(([, isPattern]) => !isPattern).map(textOf);
  const words =
    literals.length > 0 ? fc.array(fc.constantFrom(...literals), { minLength: 1, maxLength: 3 }) : undefined;
  return [
    ...(words ? [words.map((parts) => parts.join(""))] : []),
    ...found.filter(([, isPattern]) => isPattern).map((match) => strings({ pattern: textOf(match) })),
    ...byFunction.filter(([name]) => name.test(source)).map(([, make]) => make()),
  ];
}
