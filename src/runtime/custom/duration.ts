// Mirrors `Duration.String` and `ParseDuration` of Go's package time.
import { EncodeError } from "../errors.js";
import { refuse } from "../records.js";
import { advance, enter, leave, position, tag, varint } from "../wire/cursor.js";
import { begin, end } from "../wire/output.js";
import { joinHalves } from "../wire/read.js";
import { counted, putBigInt } from "../wire/write.js";

const nanosPer: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 36e11 };

function format(nanos: bigint): string {
  if (nanos < 0n) return `-${format(-nanos)}`;
  const inUnit = (amount: bigint, unit: string): string => {
    const size = BigInt(nanosPer[unit]!);
    const fraction = `${size + (amount % size)}`.slice(1).replace(/0+$/, "");
    return `${amount / size}${fraction && "."}${fraction}${unit}`;
  };
  if (nanos && nanos < 1e9) return inUnit(nanos, nanos < 1e3 ? "ns" : nanos < 1e6 ? "µs" : "ms");
  const minutes = nanos / 60_000_000_000n;
  const seconds = inUnit(nanos % 60_000_000_000n, "s");
  return `${minutes >= 60n ? `${minutes / 60n}h` : ""}${minutes ? `${minutes % 60n}m` : ""}${seconds}`;
}

/** The nanoseconds in Go's duration text. Throws an `EncodeError` on anything else. */
export function parseDuration(text: unknown): bigint {
  if (typeof text !== "string") refuse("a duration string", text);
  const unsigned = text.replace(/^[+-]/, "");
  let nanos = 0n;
  const rest = unsigned.replace(
    /(?=\.?\d)(\d{0,40})(?:\.(\d{0,40}))?([nuµμm]?s|m|h)/gy,
    (_, whole, fraction = "", unit) => {
      nanos += (BigInt(whole + fraction) * BigInt(nanosPer[unit]!)) / 10n ** BigInt(fraction.length);
      return "";
    },
  );
  if (unsigned !== "0" && (rest || !unsigned)) throw new EncodeError("expected a duration, such as 1m30s");
  return text[0] === "-" ? -nanos : nanos;
}

/** Reads a Duration as Go's text, such as `1m30s`. */
export function readDuration(expected: number): string {
  enter(expected, "v");
  let nanos = 0n;
  if (tag === 8) {
    nanos = joinHalves(varint());
    advance(position);
  }
  leave();
  return format(nanos);
}

/** Writes Go's duration text as a Duration. */
export function writeDuration(field: number, value: unknown): number {
  begin(field);
  putBigInt(1, value === undefined ? 0n : parseDuration(value));
  end();
  return counted(value);
}
