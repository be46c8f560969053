// Why the server would not install a CEL rule. Mirrors `ValidateCustomResourceDefinitionOpenAPISchema` in
// apiextensions-apiserver's pkg/apis/apiextensions/validation, apart from its estimate of a rule's cost.
import type { Rule, Schema } from "../../definitions/schema.js";
import { check, type Checked } from "./check.js";
import { constantFault } from "./constants.js";
import { isFieldPath, stepsOf } from "./field-path.js";
import { parse, summaryOf } from "./parse.js";
import { nameOf, unknown, type Type } from "./types.js";

/** Where a rule stands. */
export interface RuleSite {
  schema: Schema;
  /** The type of `self`. Undefined if the schema gives none. */
  self: Type | undefined;
  /** False below a list that is not of type `map`, since its items have no old item that corresponds. */
  hasOldValue: boolean;
}

/** The key of the rule that is at fault, what is wrong with it, and whether that is an unknown function or variable. */
export type RuleFault = [key: keyof Rule, message: string, isUndeclared?: boolean];

const reasons = ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"];

const hasLineBreak = (text: string): boolean => /[\n\r]/.test(text.trim());

interface Compilation {
  fault?: RuleFault;
  /** Undefined if the rule could not be read. */
  usesOldSelf?: boolean;
}

/** Valid CEL that we cannot read: a message such as `google.protobuf.Duration{seconds: 1}`, or thousands of `||`. */
const isBeyondOurParser = (source: string, error: unknown): boolean =>
  error instanceof RangeError || /google\.protobuf\.\w+\s*\{/.test(source);

function compile(rule: Rule, key: "rule" | "messageExpression", self: Type): Compilation {
  let checked: Checked;
  try {
    checked = check(parse(rule[key]!), self, rule.optionalOldSelf);
  } catch (error) {
    return isBeyondOurParser(rule[key]!, error) ? {} : { fault: [key, `does not parse: ${summaryOf(error)}`] };
  }
  const { type, types, undeclared, usesOldSelf } = checked;
  const problem = checked.faults[0] ?? constantFault(types);
  if (problem) return { fault: [key, `does not compile: ${problem}`, problem === undeclared] };
  const expected = key === "rule" ? "bool" : "string";
  if (type.name === expected || type === unknown) return { usesOldSelf };
  return { fault: [key, `must give a ${expected}, not ${nameOf(type)}`] };
}

function namesField(fieldPath: string, root: Schema): boolean {
  let schema = root;
  for (const step of stepsOf(fieldPath)) {
    const { properties, additionalProperties } = schema;
    if (properties ? !Object.hasOwn(properties, step) : additionalProperties === undefined) return false;
    schema = properties?.[step] ?? (typeof additionalProperties === "object" ? additionalProperties : {});
  }
  return isFieldPath(fieldPath);
}

function* textFaults({ rule, message, reason, fieldPath }: Rule, schema: Schema): Generator<RuleFault> {
  if (message && !message.trim()) yield ["message", "must not be blank"];
  else if (message && hasLineBreak(message)) yield ["message", "must not have line breaks"];
  else if (!message && hasLineBreak(rule)) yield ["message", "is required if the rule has line breaks"];
  if (reason && !reasons.includes(reason)) yield ["reason", `must be one of ${reasons.join(", ")}`];
  if (fieldPath && !namesField(fieldPath, schema))
    yield ["fieldPath", "must name a field of the schema, as in .spec.size or .labels['a.b']"];
}

/** Each reason for which the server would refuse a rule. */
export function* ruleFaults(rule: Rule, { schema, self, hasOldValue }: RuleSite): Generator<RuleFault> {
  yield* textFaults(rule, schema);
  if (!self) return yield ["rule", "needs a schema with a type, also for items and for the values of a map"];
  const { fault, usesOldSelf } = compile(rule, "rule", self);
  if (fault) return yield fault;
  if (usesOldSelf && !hasOldValue) yield ["rule", "cannot use oldSelf below a list, unless its list type is map"];
  if (usesOldSelf === false && rule.optionalOldSelf) yield ["optionalOldSelf", "needs a rule that uses oldSelf"];
  const inMessage = rule.messageExpression && compile(rule, "messageExpression", self).fault;
  if (inMessage) yield inMessage;
}
