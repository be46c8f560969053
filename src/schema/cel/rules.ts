// Mirrors `Validator.Validate` in apiextensions-apiserver's pkg/apiserver/schema/cel/validation.go.
import { Optional } from "@marcbachmann/cel-js";
import type { Fields } from "kubewire/runtime";
import type { Rule } from "../../definitions/schema.js";
import type { Findings } from "../findings.js";
import { utf8Length } from "../formats/addresses.js";
import type { SchemaNode } from "../validate/node.js";
import type { Change } from "../validate/update.js";
import { isOverBudget, startObject, startRule } from "./budget.js";
import { stepsOf } from "./field-path.js";
import { JsonConverter } from "./from-json.js";
import { summaryOf } from "./parse.js";
import { compile, type Program, type Variables } from "./program.js";
import { trimSpace } from "./strings.js";
import { dyn, typeOfSchema, type Type } from "./types.js";

/** A rule with its programs. A string in place of a program says why it cannot be evaluated. */
interface Compiled {
  rule: Rule;
  self: Type;
  program: Program | string;
  /** Compiled when the rule first fails. */
  message?: Program | string;
}

const compiledRules = new WeakMap<SchemaNode, Compiled[]>();

function rulesOf(node: SchemaNode): Compiled[] {
  let rules = compiledRules.get(node);
  if (rules) return rules;
  const self = typeOfSchema(node.schema) ?? dyn;
  rules = node.rules!.map((rule) => ({ rule, self, program: compile(rule.rule, self, rule.optionalOldSelf) }));
  compiledRules.set(node, rules);
  return rules;
}

const maxMessageBytes = 5120;

/** A `messageExpression` that fails, or gives no single line, gives way to the `message`. */
function messageOf(compiled: Compiled, variables: Variables): string {
  const { rule, message, messageExpression, optionalOldSelf } = compiled.rule;
  const program =
    messageExpression && (compiled.message ??= compile(messageExpression, compiled.self, optionalOldSelf));
  try {
    const text = typeof program === "object" ? trimSpace(program.run(variables) as string) : "";
    if (/^[^\n\r]+$/.test(text) && utf8Length(text) <= maxMessageBytes) return text;
  } catch {}
  return message?.trim() || `failed rule: ${rule.trim()}`;
}

class RuleWalk {
  readonly #findings: Findings;
  readonly #converter = new JsonConverter();
  #isStopped = false;

  constructor(findings: Findings) {
    this.#findings = findings;
  }

  /**
   * `change` is absent where nothing in the old object corresponds. `nearest` is the closest change at or above the
   * value. If it left everything as it was, a failure is only a warning.
   */
  visit(value: unknown, node: SchemaNode, change: Change | undefined, nearest: Change | undefined): void {
    if (value === null) return;
    if (node.rules)
      for (const compiled of rulesOf(node))
        if (!this.#isStopped) this.#evaluate(compiled, value, node, change?.old, nearest);
    if (typeof value !== "object") return;
    const { keys } = this.#findings;
    const isList = Array.isArray(value);
    if (isList && !node.items?.hasRules) return;
    for (const key of isList ? value.keys() : Object.keys(value)) {
      const child = isList ? node.items : node.child(key as string);
      if (!child?.hasRules || this.#isStopped) continue;
      const below = change?.at(key);
      // The old object was converted to this version, so an equal apiVersion or kind says nothing.
      const isTypeMeta = keys.length === 0 && (key === "apiVersion" || key === "kind");
      keys.push(key);
      this.visit((value as Fields)[key], child, below, isTypeMeta ? undefined : (below ?? nearest));
      keys.pop();
    }
  }

  /**
   * `oldSelf` under `optionalOldSelf`. The server forgets the schema of an object or a list that it reads through the
   * optional. So within one, a time is a string, a whole double is an int, and a set is a plain list.
   */
  #optional(old: unknown, node: SchemaNode): Optional {
    if (old == null) return Optional.none();
    return Optional.of(this.#converter.convert(old, typeof old === "object" ? undefined : node));
  }

  #evaluate(compiled: Compiled, value: unknown, node: SchemaNode, old: unknown, nearest: Change | undefined): void {
    const findings = this.#findings;
    const { rule, program } = compiled;
    if (typeof program === "string") {
      if (old != null || rule.optionalOldSelf || !/\boldSelf\b/.test(rule.rule)) findings.addUnchecked(rule, program);
      return;
    }
    if (program.usesOldSelf && old == null && !rule.optionalOldSelf) return;
    const self = this.#converter.convert(value, node);
    const oldValue = (): unknown => (old == null ? undefined : this.#converter.convert(old, node));
    let oldSelf: unknown;
    if (program.usesOldSelf) oldSelf = rule.optionalOldSelf ? this.#optional(old, node) : oldValue();
    let outcome: unknown;
    startRule();
    try {
      outcome = program.run({ self, oldSelf });
    } catch (error) {
      outcome = error;
    }
    this.#isStopped = isOverBudget();
    if (this.#isStopped)
      findings.addBroken(rule, `costs too much to check, so no later rule is checked: ${rule.rule.trim()}`);
    else if (outcome instanceof Error)
      findings.addBroken(rule, `${summaryOf(outcome)}, in the rule: ${rule.message?.trim() || rule.rule.trim()}`);
    else if (outcome !== true) {
      const isRatcheted = !program.usesOldSelf && nearest?.isUnchanged;
      // The server gives a messageExpression the plain old value, even with optionalOldSelf.
      findings.addBroken(
        rule,
        messageOf(compiled, { self, oldSelf: oldValue() }),
        stepsOf(rule.fieldPath),
        isRatcheted,
      );
    }
  }
}

/** Evaluates the CEL rules on a value that has been pruned and defaulted. */
export function checkRules(value: unknown, node: SchemaNode, findings: Findings, change?: Change): void {
  // The server does not run rules on values that they were not compiled for.
  if (!node.hasRules || findings.issues.some(({ code }) => /^(type|required|enum|format)$/.test(code))) return;
  startObject();
  new RuleWalk(findings).visit(value, node, change, change);
}
