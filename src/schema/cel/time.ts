// Timestamps and durations, to the nanosecond. Nothing here depends on the host's time zone.
import { parseDuration } from "kubewire/runtime";
import { stringFormats } from "../formats/strings.js";
import { readText } from "./budget.js";
import { Duration, fail, noOverload, Timestamp, type Library } from "./values.js";

const millisecond = 1_000_000n;
const second = 1000n * millisecond;
const minute = 60n * second;

/** Rounds down, also before 1970. */
const floorDivide = (nanos: bigint, unit: bigint): bigint => nanos / unit - (nanos % unit < 0n ? 1n : 0n);

/** Whole seconds since 1970. */
export const unixSecondsOf = ({ nanos }: Timestamp): bigint => floorDivide(nanos, second);

/** The time, if it is within the years 1 to 9999. */
export function checkedTimestamp(time: Timestamp): Timestamp {
  const seconds = unixSecondsOf(time);
  return seconds >= -62_135_596_800n && seconds <= 253_402_300_799n ? time : fail("timestamp overflow");
}

// Go takes a little more than RFC 3339: an hour of one digit, a decimal comma, and an offset of up to 24:60.
const goTime =
  /^(\d{4}-\d\d-\d\d)T([01]?\d|2[0-3])(:[0-5]\d:[0-5]\d)(?:[.,](\d+))?(?:Z|([+-])([01]\d|2[0-4]):([0-5]\d|60))$/;

/** Undefined if Go would not read the text as an RFC 3339 time. */
export function parseTimestamp(text: string): Timestamp | undefined {
  const [, day, hour, rest, fraction = "", sign, offsetHours = 0, offsetMinutes = 0] = goTime.exec(text) ?? [];
  if (!day || !stringFormats.date(day)) return undefined;
  const offset = (sign === "-" ? -1 : 1) * (+offsetHours * 60 + +offsetMinutes);
  const millis = Date.parse(`${day}T${hour!.padStart(2, "0")}${rest}Z`) - offset * 60_000;
  return new Timestamp(BigInt(millis) * millisecond + BigInt(fraction.slice(0, 9).padEnd(9, "0")), offset);
}

/** A Date whose UTC fields are what a clock shows at that many seconds east of UTC. */
const wallClock = ({ nanos }: Timestamp, offsetSeconds: number): Date =>
  new Date(Number(floorDivide(nanos, millisecond)) + offsetSeconds * 1000);

const twoDigits = (count: number): string => `${Math.trunc(count)}`.padStart(2, "0");

/** In RFC 3339, with the offset that the time was written with. */
export function printTimestamp(time: Timestamp): string {
  const { nanos, offset } = time;
  const fraction = `.${`${nanos - unixSecondsOf(time) * second}`.padStart(9, "0")}`.replace(/\.?0*$/, "");
  const distance = Math.abs(offset);
  const zone = offset ? `${offset < 0 ? "-" : "+"}${twoDigits(distance / 60)}:${twoDigits(distance % 60)}` : "Z";
  return (
    wallClock(time, offset * 60)
      .toISOString()
      .replace(/^\+0|\.\d+Z$/g, "") +
    fraction +
    zone
  );
}

/** As a double, rounded as Go rounds it. */
const countOf = ({ nanos }: Duration, unit: bigint): number =>
  Number(nanos / unit) + Number(nanos % unit) / Number(unit);

/** In seconds, such as `5400s`. */
export function printDuration(duration: Duration): string {
  const seconds = countOf(duration, second);
  return `${`${seconds}`.includes("e") ? seconds.toFixed(9).replace(/0+$/, "") : seconds}s`;
}

const zoneFormats = new Map<string, Intl.DateTimeFormat>();

/** Intl takes more names than the time zone database has: any letter case, offsets, and abbreviations such as PST. */
function isInDatabase(zone: string, canonical: string): boolean {
  if (zone.length === 3) return /^(UTC|UCT|GMT|[CEMW]ET|[EMH]ST|PRC|ROC|ROK)$/.test(zone);
  return zone === canonical
    ? /^[A-Z]/.test(zone)
    : !/(^|\/)[^A-Z]/.test(zone) && zone.toLowerCase() !== canonical.toLowerCase();
}

function formatOfZone(zone: string): Intl.DateTimeFormat {
  let format = zoneFormats.get(zone);
  if (format) return format;
  try {
    format = new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
  } catch {}
  if (!format || !isInDatabase(zone, format.resolvedOptions().timeZone)) fail("unknown time zone");
  zoneFormats.set(zone, format);
  return format;
}

/** Seconds east of UTC at that time. A zone is a name such as `Asia/Tokyo`, or an offset such as `-03:30`. */
function offsetIn(zone: string, time: Timestamp): number {
  // `Local` is the server's own zone, which is UTC in its official image.
  if (zone === "UTC" || zone === "" || zone === "Local") return 0;
  const [, hours, minutes] = /^([+-]?\d{1,5}):([+-]?\d{1,5})$/.exec(readText(zone)) ?? [];
  if (hours) return (+hours * 60 + (zone[0] === "-" ? -minutes! : +minutes!)) * 60;
  const shown = formatOfZone(zone).format(wallClock(time, 0));
  const [, sign, ...parts] = /GMT(?:(\D)(\d+):(\d+)(?::(\d+))?)?$/.exec(shown)!;
  return (sign === "+" ? 1 : -1) * parts.reduce((total, part = "0") => total * 60 + +part, 0);
}

function dayOfYear(clock: Date): number {
  const newYear = new Date(clock).setUTCMonth(0, 1);
  return (clock.getTime() - newYear) / 86_400_000;
}

/** A method that reads one field of a timestamp, in UTC or in a given zone. With `ofDuration`, durations have it too. */
const getter =
  (ofClock: (clock: Date) => number, ofDuration?: (duration: Duration) => bigint) =>
  (value: unknown, zone = "UTC"): bigint => {
    if (value instanceof Timestamp) return BigInt(ofClock(wallClock(value, offsetIn(zone, value))));
    return value instanceof Duration && ofDuration ? ofDuration(value) : noOverload("a time's method", value);
  };

const whole =
  (unit: bigint) =>
  (duration: Duration): bigint =>
    BigInt(Math.trunc(countOf(duration, unit)));

/** The functions that make timestamps and durations, and their methods. */
export const time: Library = {
  duration: (value) => (value instanceof Duration ? value : new Duration(parseDuration(readText(value)))),
  timestamp(value) {
    if (value instanceof Timestamp) return value;
    const parsed = typeof value === "bigint" ? new Timestamp(value * second) : parseTimestamp(readText(value));
    return checkedTimestamp(parsed ?? fail("not an RFC 3339 time"));
  },
  getFullYear: getter((clock) => clock.getUTCFullYear()),
  getMonth: getter((clock) => clock.getUTCMonth()),
  getDate: getter((clock) => clock.getUTCDate()),
  getDayOfMonth: getter((clock) => clock.getUTCDate() - 1),
  getDayOfWeek: getter((clock) => clock.getUTCDay()),
  getDayOfYear: getter(dayOfYear),
  getHours: getter((clock) => clock.getUTCHours(), whole(60n * minute)),
  getMinutes: getter((clock) => clock.getUTCMinutes(), whole(minute)),
  getSeconds: getter((clock) => clock.getUTCSeconds(), whole(second)),
  getMilliseconds: getter(
    (clock) => clock.getUTCMilliseconds(),
    ({ nanos }) => nanos / millisecond,
  ),
};
