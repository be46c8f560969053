export { applyDefaults, prune, validate, type ValidateOptions } from "./validate/operations.js";
export type { CustomKind } from "../crd/schema.js";
export type { Issue, IssueCode, UncheckedRule, Verdict } from "./findings.js";
export type { SchemaFacts } from "../crd/schema.js";
export type { Difference } from "../core/values.js";
export { assertRoundTrip, RoundTripError, type RoundTripOptions } from "./testing/round-trip.js";
