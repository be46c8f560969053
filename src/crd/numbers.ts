// The server compares a whole number with bounds and a multipleOf that it has cut to 64-bit integers. So to the server,
// 0 is at least 0.5, and 1 is not below 1.5. The limits here give the right verdict all the same.
import type { Schema } from "../definitions/schema.js";
import type { Fail, JsonSchemaNode } from "./json-schema.js";
import { allOf, anyOf } from "./limits.js";

/** A round number just below 2^63. */
const largestBound = 9e18;

const sides = [
  { inclusive: "minimum", exclusive: "exclusiveMinimum", inward: 1 },
  { inclusive: "maximum", exclusive: "exclusiveMaximum", inward: -1 },
] as const;

function boundLimits(node: JsonSchemaNode, side: (typeof sides)[number], isInteger: boolean, fail: Fail): Schema {
  const { inclusive, exclusive, inward } = side;
  const none = -inward * Infinity;
  const [closed, open] = [node[inclusive] ?? none, node[exclusive] ?? none] as [number, number];
  const isOpen = inward * open >= inward * closed;
  const bound = isOpen ? open : closed;
  const asWritten: Schema = { [inclusive]: bound, ...(isOpen && { [exclusive]: true }) };
  if (inward * bound <= -Number.MAX_VALUE) return {};
  if (inward * bound > largestBound) fail(`the server cannot compare with ${bound}; count in a larger unit`);
  if (Math.abs(bound) > largestBound) return isInteger ? {} : anyOf({ [inclusive]: -inward * largestBound }, asWritten);
  if (Number.isInteger(bound)) return asWritten;
  if (isInteger) return { [inclusive]: inward * Math.ceil(inward * bound) };
  const cut = Math.trunc(bound);
  const isCutAllowed = inward * cut > inward * bound;
  if (isOpen) return isCutAllowed ? { [inclusive]: bound, not: { enum: [bound] } } : asWritten;
  // An enum of a whole number would also match fractions, which the server cuts before it compares.
  return isCutAllowed ? asWritten : { ...asWritten, not: { minimum: cut, maximum: cut } };
}

function multipleLimits(step: number, isInteger: boolean, fail: Fail): Schema {
  if (Number.isInteger(step)) return { multipleOf: step };
  // The server's division is exact only for halves, quarters and so on. To it, 0.29 is no multiple of 0.01.
  if (!Number.isInteger(step * 1024))
    fail(`the server rounds multiples of ${step} wrongly; use an integer of a smaller unit, such as cents`);
  let wholeStep = step;
  while (!Number.isInteger(wholeStep)) wholeStep *= 2;
  const whole: Schema = { multipleOf: wholeStep };
  return isInteger ? whole : anyOf(whole, { multipleOf: step, not: { multipleOf: 1 } });
}

/** The limits of a number or an integer: its bounds and its step. */
export function numberLimits(node: JsonSchemaNode, isInteger: boolean, fail: Fail): Schema {
  const step = node["multipleOf"] as number | undefined;
  if (step === 0) fail("no number is a multiple of 0; leave the limit out");
  return allOf(
    ...sides.map((side) => boundLimits(node, side, isInteger, fail)),
    step === undefined ? {} : multipleLimits(Math.abs(step), isInteger, fail),
  );
}
