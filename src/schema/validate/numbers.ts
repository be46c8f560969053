// The keywords for numbers. Mirrors `numberValidator` in kube-openapi's pkg/validation/validate/validator.go.
import { isLarge } from "kubewire/runtime";
import type { Schema } from "../../definitions/schema.js";
import type { Check } from "../findings.js";

/** The largest number below 2^63, which stands in for the int64 values that round up to 2^63. */
const largestInt64 = 2 ** 63 - 1024;

/** An integer past 2^53 as the nearest number. A small bigint is a user's slip, and stays to fail the type check. */
export function roundedIfLarge(value: bigint): number | bigint {
  const rounded = Number(value);
  if (!isLarge(rounded)) return value;
  return BigInt.asIntN(64, value) === value ? Math.max(-largestInt64, Math.min(rounded, largestInt64)) : rounded;
}

/** The server allows for rounding, but only just above a positive multiple. */
function isNearMultiple(value: number, factor: number): boolean {
  if (factor <= 0) return false;
  // Past 2^53 the server sees the digits that JSON gives a number, which are not its exact value.
  if (Number.isInteger(factor) && Number.isInteger(value) && Math.abs(value) < 2 ** 63)
    return BigInt(`${value}`) % BigInt(factor) === 0n;
  const quotient = factor < 1 ? (1 / factor) * value : value / factor;
  const whole = Math.trunc(quotient);
  return (
    Number.isSafeInteger(whole) && (quotient === whole || (whole > 0 && quotient - whole < 1e-9 * (quotient + whole)))
  );
}

const ranges = {
  int32: (value: number): boolean => value >= -(2 ** 31) && value < 2 ** 31,
  int64: (value: number): boolean => Math.abs(value) < 2 ** 63,
  float: (value: number): boolean => Number.isFinite(Math.fround(value)),
};

function rangeOf({ type, format }: Schema): keyof typeof ranges | undefined {
  if (type === "integer") return format === "int32" ? "int32" : "int64";
  return type === "number" && format === "float" ? "float" : undefined;
}

/** A check for each keyword that the schema has for numbers. */
export function numberChecks(schema: Schema): Check<number>[] {
  const { type, minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = schema;
  // The server compares a whole number with bounds that it has cut to whole numbers.
  const boundFor = (value: number, bound: number): number =>
    type !== "integer" && Number.isInteger(value) ? Math.trunc(bound) : bound;
  const checks: Check<number>[] = [];
  if (maximum !== undefined) {
    checks.push((value, findings) => {
      const bound = boundFor(value, maximum);
      if (exclusiveMaximum ? value >= bound : value > bound)
        findings.add("bounds", `must be ${exclusiveMaximum ? "<" : "<="} ${bound}`);
    });
  }
  if (minimum !== undefined) {
    checks.push((value, findings) => {
      const bound = boundFor(value, minimum);
      if (exclusiveMinimum ? value <= bound : value < bound)
        findings.add("bounds", `must be ${exclusiveMinimum ? ">" : ">="} ${bound}`);
    });
  }
  const range = rangeOf(schema);
  if (range) {
    const isInRange = ranges[range];
    checks.push((value, findings) => {
      if (!isInRange(value)) findings.add("format", `must be a valid ${range}`);
    });
  }
  if (multipleOf !== undefined) {
    checks.push((value, findings) => {
      const factor = boundFor(value, multipleOf);
      if (!isNearMultiple(value, factor))
        findings.add("bounds", factor ? `must be a multiple of ${factor}` : "cannot be whole if multipleOf is below 1");
    });
  }
  return checks;
}
