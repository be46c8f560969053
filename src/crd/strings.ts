import type { Schema } from "../definitions/schema.js";
import { failAt, type JsonSchemaNode, type Position, type Regex } from "./json-schema.js";
import { allOf, anyOf, refusing } from "./limits.js";
import { allowsNoAstral, patternLimits } from "./patterns.js";

/** The formats that reach the CRD. The modules in `libraries/` have replaced their own library's with patterns. */
const serverFormat = /^(date|date-time|email|hostname|ipv4|ipv6|uri|uuid)$/;

// The server counts characters. In UTF-16, an astral character such as an emoji counts twice.
const astral = "[^\\x00-\\x{ffff}]";
const basic = "[\\x00-\\x{ffff}]";

/** Up to this length, listing the cases is as short as a CEL rule. */
const fewCases = 8;
/** Above this length, listing the cases would take more than 10 kB. */
const mostCases = 256;
/** The server allows a rule an estimated cost of 10 million, and all the rules of a version 100 million. */
const affordableCost = 2e6;

/** One case for each number of astral characters that a string of `units` code units can have. */
const byAstralCount = (units: number, limitsFor: (count: number) => Schema): Schema =>
  anyOf(...Array.from({ length: Math.floor(units / 2) + 1 }, (_, count) => limitsFor(count)));

function atLeastUnits(units: number, { path }: Position): Schema {
  if (units > mostCases) failAt(path)("this minimum counts an emoji twice, and the server cannot; use a CEL rule");
  return byAstralCount(units, (count) => ({
    minLength: units - count,
    pattern: count > 0 ? `(?:${astral}${basic}*){${count}}` : undefined,
  }));
}

function atMostUnits(units: number, { path, repeats, isInUnion }: Position): Schema {
  const isAffordable = repeats * (3 * units + 20) <= affordableCost;
  // A rule cannot belong to one alternative of a union.
  if (isAffordable && units > (isInUnion ? mostCases : fewCases)) {
    const rule = `self.size() + self.findAll(${JSON.stringify(astral)}).size() <= ${units}`;
    const message = `may not be longer than ${units}, where an emoji counts as 2`;
    return { "x-kubernetes-validations": [{ rule, message }] };
  }
  if (units > mostCases) {
    failAt(path)(
      "this maximum counts an emoji twice, and a CEL rule that does so would cost too much here; limit the size of each list and record around it, or count code points, as valibot's maxCodePoints does",
    );
  }
  return byAstralCount(units, (count) =>
    count > 0
      ? { maxLength: units - count, pattern: `^${basic}*(?:${astral}${basic}*){0,${count}}$` }
      : { pattern: `^${basic}*$` },
  );
}

/** JSON Schema asks that a pattern be read with the flag `u`, but not every pattern can be. */
function regexOf(source: string): Regex {
  try {
    return new RegExp(source, "u");
  } catch {
    return { source, flags: "" };
  }
}

/** The limits of a string: its length, its patterns and its format. */
export function stringLimits(node: JsonSchemaNode, position: Position): Schema {
  const fail = failAt(position.path);
  const { minLength, maxLength, format = "", pattern, regexes = [] } = node;
  const all = pattern === undefined ? regexes : [...regexes, regexOf(pattern)];
  const countsTwice = node.countsCodeUnits && !all.some((regex) => allowsNoAstral(regex, fail));
  return allOf(
    { maxLength },
    ...all.map((regex) => patternLimits(regex, fail)),
    countsTwice && minLength ? atLeastUnits(minLength, position) : { minLength },
    countsTwice && maxLength ? atMostUnits(maxLength, position) : {},
    // Where a string has a format, the server's test of the type lets a list through.
    serverFormat.test(format) ? { format, ...refusing.array } : {},
  );
}
