export { applyDefaults, prune, validate, type ValidateOptions } from "./validate/operations.js";
export type { CustomKind } from "../definitions/schema.js";
export type { Issue, IssueCode, UncheckedRule, Verdict } from "./findings.js";
export type { SchemaFacts } from "../definitions/schema.js";
export type { Difference } from "../core/objects/values.js";
export { assertRoundTrip, RoundTripError, type RoundTripOptions } from "./round-trip/round-trip.js";
