export { applyDefaults, prune, validate, type ValidateOptions } from "./operations.js";
export type { CustomKind, Issue, IssueCode, SchemaFacts, UncheckedRule, Verdict } from "./types.js";
export type { Difference } from "./differences.js";
export { assertRoundTrip, RoundTripError, type RoundTripOptions } from "./round-trip.js";
