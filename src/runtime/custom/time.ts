// Mirrors `MarshalJSON` and `ProtoTime` in apimachinery's pkg/apis/meta/v1/time.go and time_proto.go, and MicroTime's.
import { isRecord, refuse, type Paths } from "../records.js";
import { advance, bytes, enter, fail, leave, limit, position, tag, view } from "../wire/cursor.js";
import { begin, end } from "../wire/output.js";
import { readInt32, readInt64 } from "../wire/read.js";
import { counted, writeInt32, writeInt64 } from "../wire/write.js";

/** The first instant of year 1, which Go takes for "no time". */
const zeroSeconds = -62135596800;

const tens = (value: number): number => 48 + (((value / 10) | 0) % 10);
const ones = (value: number): number => 48 + (value % 10);

/** One flat string without a Date; the calendar arithmetic counts years from March, so that leap days come last. */
function formatSeconds(seconds: number): string {
  if (seconds < -62162035200 || seconds > 253402300799) return formatOutlier(seconds);
  const days = ((seconds + 62162035200) / 86400) | 0;
  const clock = (seconds + 62162035200 - days * 86400) | 0;
  const centuries = ((4 * days + 3) / 146097) | 0;
  const quarterDays = ((4 * days + 3) % 146097) | 3;
  const dayOfYear = (quarterDays % 1461) >> 2;
  const monthFromMarch = ((5 * dayOfYear + 2) / 153) | 0;
  const day = dayOfYear - (((153 * monthFromMarch + 2) / 5) | 0) + 1;
  const month = monthFromMarch + (monthFromMarch < 10 ? 3 : -9);
  const year = 100 * centuries + ((quarterDays / 1461) | 0) + (month < 3 ? 1 : 0);
  const century = (year / 100) | 0;
  const hour = (clock / 3600) | 0;
  const minute = ((clock / 60) | 0) % 60;
  const second = clock % 60;
  // prettier-ignore
  return String.fromCharCode(
    tens(century), ones(century), tens(year), ones(year), 45, tens(month), ones(month), 45, tens(day), ones(day), 84,
    tens(hour), ones(hour), 58, tens(minute), ones(minute), 58, tens(second), ones(second), 90,
  );
}

/** An offset can push a time past year 9999. Go prints that, so it must not fail a whole list. */
function formatOutlier(seconds: number): string {
  const text: string = new Date(seconds * 1000).toJSON() ?? fail("time out of range");
  return text.replace(/^\+?(-?)0*(\d{4,}.*)\.000/, "$1$2");
}

/** Reads a Time as RFC 3339 text, or `null` for Go's zero. */
export function readTime(expected: number): string | null {
  const at = position;
  // Go's bytes for any time from 1978 to 3058: a length of 8, a five-byte varint, and nanos of zero.
  if (
    tag === expected &&
    bytes[at] === 8 &&
    at + 9 <= limit &&
    bytes[at + 1] === 8 &&
    view.getUint16(at + 7) === 0x1000
  ) {
    const low = view.getInt32(at + 2, true);
    const top = bytes[at + 6]!;
    if ((low & 0x80808080) === ~0x7f7f7f7f && top < 128) {
      advance(at + 9);
      return formatSeconds(
        top * 2 ** 28 + ((low & 127) | ((low >> 1) & 0x3f80) | ((low >> 2) & 0x1fc000) | ((low >> 3) & 0xfe00000)),
      );
    }
  }
  enter(expected, "vv");
  const seconds = tag ? readInt64(8) : zeroSeconds;
  const text = seconds === zeroSeconds ? null : formatSeconds(seconds);
  readInt32(16);
  leave();
  return text;
}

/** Reads a MicroTime as RFC 3339 text with six fraction digits, or `null` for Go's zero. */
export function readMicroTime(expected: number): string | null {
  enter(expected, "vv");
  const seconds = tag ? readInt64(8) : zeroSeconds;
  const fraction = (readInt32(16) / 1000) | 0;
  const carry = Math.floor(fraction / 1e6);
  const text =
    seconds === zeroSeconds && !fraction
      ? null
      : `${formatSeconds(seconds + carry).slice(0, -1)}.${sixDigits(fraction - carry * 1e6)}Z`;
  leave();
  return text;
}

const rfc3339 = /^\d{4}-\d\d-\d\dT([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$/;

const twoDigits = (text: string, at: number): number => text.charCodeAt(at) * 10 + text.charCodeAt(at + 1) - 528;

/** Of `hh:mm`. */
const secondsAt = (text: string, at: number): number => twoDigits(text, at) * 3600 + twoDigits(text, at + 3) * 60;

function daysBefore(year: number, month: number): number {
  const years = month < 3 ? year + 399 : year + 400;
  const leapDays = (years >> 2) - ((years / 100) | 0) + ((years / 400) | 0);
  return years * 365 + leapDays + (((153 * (month + (month < 3 ? 9 : -3)) + 2) / 5) | 0) - 865566;
}

function parseSeconds(text: unknown): number | undefined {
  if (typeof text === "string" && rfc3339.test(text)) {
    const year = twoDigits(text, 0) * 100 + twoDigits(text, 2);
    const month = twoDigits(text, 5);
    const day = twoDigits(text, 8);
    const days = daysBefore(year, month) + day;
    const zone = text.length - 6;
    const offset = text[zone + 5] === "Z" ? 0 : secondsAt(text, zone + 1) * (text[zone] === "-" ? 1 : -1);
    if (month && month < 13 && day && (day < 29 || days <= daysBefore(year, month + 1))) {
      return days * 86400 + secondsAt(text, 11) + twoDigits(text, 17) + offset;
    }
  }
  return undefined;
}

/** A Time as the server prints it back; undefined if it would refuse the value. */
export function canonicalTime(value: unknown): string | undefined {
  const seconds = parseSeconds(value);
  return seconds === undefined ? undefined : formatSeconds(seconds);
}

/** The first six digits of the fraction, as a number. */
function parseMicros(text: string): number {
  let micros = 0;
  for (let at = 20, scale = 1e5; at < 26 && text[19] === "."; at++, scale /= 10) {
    const digit = text.charCodeAt(at) - 48;
    if (digit < 0 || digit > 9) break;
    micros += digit * scale;
  }
  return micros;
}

const sixDigits = (micros: number): string => `${1e6 + micros}`.slice(1);

function putTime(field: number, value: unknown, microsOf?: (text: string) => number): number {
  begin(field);
  if (value != null) {
    const seconds = parseSeconds(value) ?? refuse("an RFC 3339 time, such as 2006-01-02T15:04:05Z", value);
    const nanos = microsOf ? microsOf(value as string) * 1000 : 0;
    if (seconds !== zeroSeconds || nanos) {
      writeInt64(1, seconds);
      writeInt32(2, nanos);
    }
  }
  end();
  return counted(value);
}

/** Writes RFC 3339 text as a Time, in whole seconds. */
export const writeTime = (field: number, value: unknown): number => putTime(field, value);

/** Writes RFC 3339 text as a MicroTime, in whole microseconds. */
export const writeMicroTime = (field: number, value: unknown): number => putTime(field, value, parseMicros);

function withSixDigits(value: unknown, paths: Paths[string]): unknown {
  if (Array.isArray(value)) return value.map((item) => withSixDigits(item, paths));
  if (typeof paths !== "object") {
    if (typeof value !== "string" || (value.length === 27 && value[19] === "." && value[26] === "Z")) return value;
    return rfc3339.test(value)
      ? `${value.slice(0, 19)}.${sixDigits(parseMicros(value))}${/Z|.{6}$(?<!Z)/.exec(value)![0]}`
      : value;
  }
  if (!isRecord(value)) return value;
  let result = value;
  for (const key in paths) {
    const child = value[key];
    const changed = child && withSixDigits(child, paths[key]!);
    if (changed !== child) result = { ...result, [key]: changed };
  }
  return result;
}

/** The server's JSON takes a MicroTime only with exactly six fraction digits; `toISOString` gives three. */
export function microTimesAt(paths: Paths): (object: object) => object {
  return (object) => withSixDigits(object, paths) as object;
}
