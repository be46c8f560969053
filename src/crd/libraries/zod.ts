// What zod checks and leaves out of its JSON Schema. It is read from `_zod.def`, which zod documents for libraries.
import type { JsonSchemaNode, Regex } from "../json-schema.js";
import { checkedByCode, formats } from "./formats.js";
import { pipesSchemas, replacesBadValues, type Library } from "./library.js";

/** A schema or a check. A format such as `z.email()` is both. */
interface Zod {
  _zod: { def: Definition; check?(payload: { value: string; issues: unknown[] }): void };
}

interface Definition {
  type?: string;
  check?: string;
  checks?: Zod[];
  coerce?: boolean;
  format?: string;
  pattern?: RegExp;
  keyType?: Zod;
  protocol?: RegExp;
  hostname?: RegExp;
  minimum?: number;
  maximum?: number;
  length?: number;
  catchall?: Zod;
  discriminator?: string;
  mode?: string;
  partial?: boolean;
  in?: Zod;
  out?: Zod;
  transform?: unknown;
}

/** Only newer releases of zod count characters, so the check is tried on emoji. */
function countsCodeUnits({ _zod }: Zod): boolean {
  const { minimum, maximum, length } = _zod.def;
  const passes = (value: string): boolean => {
    const issues: unknown[] = [];
    _zod.check!({ value, issues });
    return issues.length === 0;
  };
  const count = Math.min(maximum ?? length ?? Math.ceil(minimum! / 2), 1e7);
  return passes("😀".repeat(count)) !== passes("a".repeat(count));
}

function urlRegexes({ protocol, hostname }: Definition): Regex[] | undefined {
  if (!protocol && !hostname) return [formats.url];
  if (protocol?.source !== "^https?$") return undefined;
  if (!hostname) return [formats.url, { source: "^\\s*https?://", flags: "i" }];
  // This is how the pattern of `z.httpUrl()` ends.
  return /\)\+\[a-zA-Z\]\{2,(63)?\}\$$/.test(hostname.source) ? [formats.httpUrl] : undefined;
}

/** The patterns that say the same as a format; undefined if there are none. */
function regexesOf(definition: Definition): Regex[] | undefined {
  const { format = "", pattern } = definition;
  if (format === "url") return urlRegexes(definition);
  if (/^(ipv6|cidrv6|base64|base64url|duration)$/.test(format)) return [formats[format as keyof typeof formats]];
  if (!pattern || /^(credit_card|iban)$/.test(format)) return undefined;
  // These are checked with string methods, and zod's pattern is only a likeness.
  const flags = /^(starts_with|ends_with|includes)$/.test(format) ? "su" : pattern.flags;
  return [{ source: pattern.source, flags }];
}

function correctString(schema: Zod, node: JsonSchemaNode): void {
  const checks = [schema, ...(schema._zod.def.checks ?? [])];
  const named = checks.map(({ _zod }) => _zod.def).filter(({ check }) => check === "string_format");
  if (checks.some((each) => each._zod.def.check?.includes("length") && countsCodeUnits(each)))
    node.countsCodeUnits = true;
  if (named.length === 0) return;
  // zod's dates and times are all valid to the server, and the format makes them timestamps in CEL.
  if (node.format !== "date" && node.format !== "date-time") delete node.format;
  delete node.pattern;
  delete node.allOf;
  node.regexes = named.flatMap((definition) => regexesOf(definition) ?? []);
  const inexact = named.find((definition) => !regexesOf(definition));
  if (inexact)
    node.refusal = checkedByCode(
      inexact.format === "url" ? "a URL's protocol or hostname" : `the format ${inexact.format}`,
    );
}

function transforms({ _zod: { def } }: Zod): boolean {
  return (
    def.type === "transform" ||
    !!def.transform ||
    (def.type === "pipe" && (transforms(def.in!) || transforms(def.out!)))
  );
}

function correctRecord({ partial, mode, keyType }: Definition, node: JsonSchemaNode): void {
  const { additionalProperties: values, propertyNames: names } = node;
  // A partial record does not fill in the keys that are missing.
  if (partial && typeof values === "object" && "default" in values)
    node.refusal = "the server would fill in a partial record's defaults; leave the default out, or use an object";
  if (mode === "loose" && typeof names === "object" && Object.keys(names).some((keyword) => keyword !== "type"))
    node.refusal = "the server cannot skip the keys that a loose record skips; use a record, or a loose object";
  if (keyType!._zod.def.type === "number") node.refusal = "JSON's keys are strings; use a string with a pattern";
}

function override({ zodSchema, jsonSchema: node }: { zodSchema: Zod; jsonSchema: JsonSchemaNode }): void {
  const definition = zodSchema._zod.def;
  const { type, coerce, catchall, discriminator } = definition;
  if (type === "string") correctString(zodSchema, node);
  if (type === "record") correctRecord(definition, node);
  // zod merges the plain objects of an intersection, and forgets that one was loose. An unknown keyword prevents that.
  if (type === "object" && catchall && node.additionalProperties !== false) node["isLoose"] = true;
  // The tag already tells the alternatives apart, and the server explains a failed anyOf better.
  if (discriminator && node.oneOf) Object.assign(node, { anyOf: node.oneOf, oneOf: undefined });
  if (coerce) node.refusal = `the server does not coerce values; use z.${type}()`;
  if (type === "file") node.refusal = "JSON has no files; use a string, such as z.base64()";
  if (type === "catch") node.refusal = replacesBadValues;
  if (type === "pipe" && !transforms(zodSchema)) node.refusal = pipesSchemas;
}

/** zod writes `additionalProperties` for every object that keeps or refuses unknown fields. */
const correct = (node: JsonSchemaNode): JsonSchemaNode =>
  node.type === "object" && node.additionalProperties === undefined ? { ...node, dropsUnknown: true } : node;

export const zod = (): Library => ({ libraryOptions: { override }, correct });
