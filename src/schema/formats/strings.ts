// Mirrors the validators that `init` registers in kube-openapi's pkg/validation/strfmt/default.go.
import { parseDuration } from "kubewire/runtime";
import { isDnsLabel, isDnsSubdomain } from "../../core/objects/names.js";
import type { Schema } from "../../definitions/schema.js";
import { isCidr, isDottedIp, isEmail, isHostname, isIpv6, isMac, isRequestUri } from "./addresses.js";

type Test = (text: string) => boolean;

const matching =
  (pattern: RegExp): Test =>
  (text) =>
    pattern.test(text);

function isDate(text: string): boolean {
  // Engines roll 30 February over into March.
  return /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).getUTCDate() === +text.slice(8);
}

const isDateTime: Test = (text) =>
  /^.{10}t(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:[^t\n]\d+)?(?:z|[+-]\d\d:\d\d)(?:t|$)/i.test(text) &&
  isDate(text.slice(0, 10));

const durationUnits: [RegExp, number][] = [
  [/^(ns$|nano)/, 1],
  [/^([uµ]s$|micro)/, 1e3],
  [/^(ms$|milli)/, 1e6],
  [/^(s$|sec)/, 1e9],
  [/^(m$|min)/, 6e10],
  [/^(hr?$|hour)/, 36e11],
  [/^(d$|day)/, 864e11],
  [/^(wk?$|week)/, 6048e11],
];

/** Reads Go's own form, or any text in which a number is followed by a unit, such as `3 days`. */
export function durationNanos(text: string): bigint | undefined {
  if (/^[-+]?(?:0|(?:(?:\d{1,18}(?:\.\d{0,40})?|\.\d{1,40})(?:[nuµμm]?s|m|h))+)$/.test(text))
    return parseDuration(text);
  let total: bigint | undefined;
  for (const [, digits, unit] of text.matchAll(/(?<!\d)(\d+)[ \t\n\f\r]*([A-Za-zµ]+)/g)) {
    if (+digits! >= 2 ** 63) return undefined;
    const nanos = durationUnits.find(([name]) => name.test(unit!.toLowerCase()))?.[1];
    if (nanos) total = (total ?? 0n) + BigInt(digits!) * BigInt(nanos);
  }
  return total;
}

const checksum = (digits: string, weigh: (digit: number, index: number) => number): number =>
  digits.split("").reduce((sum, digit, index) => sum + weigh(digit === "X" ? 10 : +digit, index), 0);

function isIsbn10(text: string): boolean {
  const digits = text.replace(/[-\s]/g, "");
  return /^\d{9}[\dX]$/.test(digits) && checksum(digits, (digit, index) => digit * (index + 1)) % 11 === 0;
}

function isIsbn13(text: string): boolean {
  const digits = text.replace(/[-\s]/g, "");
  return /^\d{13}$/.test(digits) && checksum(digits, (digit, index) => digit * (index % 2 ? 3 : 1)) % 10 === 0;
}

const cardNumber =
  /^(?:4\d{12}(?:\d{3})?|5[1-5]\d{14}|6(?:011|5\d\d)\d{12}|3[47]\d{13}|3(?:0[0-5]|[68]\d)\d{11}|(?:2131|1800|35\d{3})\d{11})$/;

function isCreditCard(text: string): boolean {
  const digits = text.replace(/\D/g, "");
  const luhn = (digit: number, index: number): number =>
    (digits.length - index) % 2 ? digit : digit * 2 - (digit > 4 ? 9 : 0);
  return cardNumber.test(digits) && checksum(digits, luhn) % 10 === 0;
}

const hex = "[\\da-f]";
const uuid = (version: string, variant: string): Test =>
  matching(new RegExp(`^${hex}{8}-?${hex}{4}-?${version}${hex}{3}-?${variant}${hex}{3}-?${hex}{12}$`, "i"));

const channel = "\\s*(?:[1-9]?\\d|1\\d\\d|2[0-4]\\d|25[0-5])\\s*";

/** The string formats that the server knows, by their names without hyphens. It ignores all others. */
export const stringFormats = {
  bsonobjectid: matching(/^[\da-f]{24}$/i),
  byte: (text) => text.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(text),
  cidr: isCidr,
  creditcard: isCreditCard,
  date: isDate,
  datetime: isDateTime,
  duration: (text) => durationNanos(text) !== undefined,
  email: isEmail,
  hexcolor: matching(/^#?(?:[\da-f]{3}){1,2}$/i),
  hostname: isHostname,
  ipv4: isDottedIp,
  ipv6: isIpv6,
  isbn: (text) => isIsbn10(text) || isIsbn13(text),
  isbn10: isIsbn10,
  isbn13: isIsbn13,
  k8slongname: isDnsSubdomain,
  k8sshortname: isDnsLabel,
  mac: isMac,
  password: () => true,
  rgbcolor: matching(new RegExp(`^rgb\\(${channel},${channel},${channel}\\)$`)),
  ssn: matching(/^\d{3}[- ]\d\d[- ]\d{4}$/),
  uri: isRequestUri,
  uuid: uuid(hex, hex),
  uuid3: uuid("3", hex),
  uuid4: uuid("4", "[89ab]"),
  uuid5: uuid("5", "[89ab]"),
} satisfies Record<string, Test>;

export type StringFormat = keyof typeof stringFormats;

export function stringFormatOf({ type = "string", format = "" }: Schema): StringFormat | undefined {
  const name = format.replaceAll("-", "");
  return type === "string" && Object.hasOwn(stringFormats, name) ? (name as StringFormat) : undefined;
}
