// Mirrors `ParseQuantity` and `CanonicalizeBytes` in apimachinery's pkg/api/resource/quantity.go.

/** The family of a quantity's suffix: `k` and `M`, `Ki` and `Mi`, or an exponent such as `e3`. */
export type AmountFormat = "DecimalSI" | "BinarySI" | "DecimalExponent";

/** A Quantity's exact value, and the family of suffixes that it prints with. */
export interface Amount {
  /** The value in billionths, the finest that Kubernetes keeps. */
  nanos: bigint;
  /** The family of suffixes that it prints with. */
  format: AmountFormat;
  /** The input, where Go prints it back as it came. */
  verbatim?: string | undefined;
}

const nanosPerUnit = 1_000_000_000n;

/** Limits the cost of arithmetic: no more digits than this, and no larger an exponent. */
const mostDigits = 1000;
const decimalSuffixes = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const binarySuffixes = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/** Rounds up to a billionth, and caps a binary amount at 2^63 - 1. Undefined if invalid. */
export function parseAmount(text: string): Amount | undefined {
  const match =
    text.length <= mostDigits && /^([+-]?)0*(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d+)|([numkMGTPE]?))$/.exec(text);
  if (!text || !match) return undefined;
  const [, sign, whole, fraction = "", binary, exponent, decimal] = match;
  const digits = (whole || "0") + fraction;
  const powerOf1024 = binary ? binarySuffixes.indexOf(binary) : 0;
  const scale = (binary ? 0 : exponent ? +exponent : decimalSuffixes.indexOf(decimal!) * 3 - 9) - fraction.length;
  // Go takes a bare suffix for zero, except where it turns to its decimal library.
  if (scale > mostDigits || ((powerOf1024 > 4 || scale < -9) && !/^[+-]?\.?\d/.test(text))) return undefined;
  let nanos = BigInt(digits) << BigInt(10 * powerOf1024);
  const shift = 10n ** BigInt(Math.min(Math.abs(scale + 9), 2 * mostDigits));
  nanos = scale < -9 ? (nanos + shift - 1n) / shift : nanos * shift;
  const largest = (2n ** 63n - 1n) * nanosPerUnit;
  if (binary && nanos > largest) nanos = largest;
  // Go skips the canonical form where a quick look suggests that the input has it.
  const looksCanonical = binary
    ? !fraction && digits.length + 3 * powerOf1024 <= 14 && +digits % 8 !== 0
    : digits.length <= 18 && scale >= -9 && scale % 3 === 0 && !/^0|000$/.test(digits);
  return {
    nanos: sign === "-" ? -nanos : nanos,
    format: exponent ? "DecimalExponent" : binary && (nanos === 0n || nanos >= nanosPerUnit) ? "BinarySI" : "DecimalSI",
    verbatim: looksCanonical ? text : undefined,
  };
}

/** The canonical text. Past the largest suffix Go prints none, so that `1000E` is `1`; `asGo` does the same. */
export function formatAmount({ nanos, format }: Amount, asGo?: boolean): string {
  if (nanos === 0n) return "0";
  const isBinary = format === "BinarySI" && nanos % nanosPerUnit === 0n && (nanos < 0n ? -nanos : nanos) >= 1024e9;
  const base = isBinary ? 1024n : 1000n;
  const suffixes = isBinary ? binarySuffixes : decimalSuffixes;
  const hasExponent = format === "DecimalExponent";
  let mantissa = isBinary ? nanos / nanosPerUnit : nanos;
  let steps = 0;
  for (; mantissa % base === 0n && (asGo || hasExponent || steps < suffixes.length - 1); steps++) mantissa /= base;
  return mantissa + (hasExponent && steps !== 3 ? `e${steps * 3 - 9}` : (suffixes[steps] ?? ""));
}
