// Mirrors `Validator.Validate` in apiextensions-apiserver's pkg/apiserver/schema/cel/validation.go.
import { Optional } from "@marcbachmann/cel-js";
import type { Fields } from "kubewire/runtime";
import type { Rule } from "../../definitions/schema.js";
import type { Findings } from "../findings.js";
import type { SchemaNode } from "../validate/node.js";
import type { Change } from "../validate/update.js";
import { isOverBudget, startObject, startRule } from "./budget.js";
import { compile, summaryOf, type Program } from "./program.js";
import { Typer } from "./values.js";

interface Compiled {
  program: Program | string;
  message?: Program | string;
}

type Variables = Parameters<Program["run"]>[0];

const compiled = new WeakMap<Rule, Compiled>();

const compiledOf = (rule: Rule): Compiled =>
  compiled.get(rule) ?? compiled.set(rule, { program: compile(rule.rule) }).get(rule)!;

/** Of a path such as `.limits['a.b']`. */
const stepsOf = (fieldPath = ""): string[] =>
  Array.from(
    fieldPath.matchAll(/\.([^.[]+)|\['((?:\\.|[^'\\])*)'\]/g),
    ([, name, quoted]) => name ?? quoted!.replace(/\\(.)/g, "$1"),
  );

/** A `messageExpression` that fails, or gives no single line, gives way to the `message`. */
function messageOf(rule: Rule, variables: Variables): string {
  const program = rule.messageExpression && (compiledOf(rule).message ??= compile(rule.messageExpression));
  try {
    const text = typeof program === "object" ? (program.run(variables) as string).trim() : "";
    if (/^[^\n]{1,5120}$/.test(text)) return text;
  } catch {}
  return rule.message?.trim() || `failed rule: ${rule.rule.trim()}`;
}

class RuleWalk {
  readonly #findings: Findings;
  readonly #typer = new Typer();
  #isStopped = false;

  constructor(findings: Findings) {
    this.#findings = findings;
  }

  /** `change` is absent where nothing in the old object corresponds; `nearest` is the closest one above. */
  visit(value: unknown, node: SchemaNode, change?: Change, nearest = change): void {
    if (value === null) return;
    for (const rule of node.rules ?? []) if (!this.#isStopped) this.#evaluate(rule, value, node, change?.old, nearest);
    if (typeof value !== "object") return;
    const { keys } = this.#findings;
    const isList = Array.isArray(value);
    if (isList && !node.items?.hasRules) return;
    for (const key of isList ? value.keys() : Object.keys(value)) {
      const child = isList ? node.items : node.child(key as string);
      if (!child?.hasRules || this.#isStopped) continue;
      const below = change?.at(key);
      keys.push(key);
      this.visit((value as Fields)[key], child, below, below ?? nearest);
      keys.pop();
    }
  }

  #evaluate(rule: Rule, value: unknown, node: SchemaNode, old: unknown, nearest: Change | undefined): void {
    const findings = this.#findings;
    const { program } = compiledOf(rule);
    if (typeof program === "string") {
      if (old != null || rule.optionalOldSelf || !/\boldSelf\b/.test(rule.rule)) findings.addUnchecked(rule, program);
      return;
    }
    if (program.usesOldSelf && old == null && !rule.optionalOldSelf) return;
    const self = this.#typer.convert(value, node);
    const oldSelf = program.usesOldSelf ? this.#typer.convert(old ?? undefined, node) : undefined;
    let outcome: unknown;
    startRule();
    try {
      outcome = program.run({ self, oldSelf: rule.optionalOldSelf ? Optional.of(oldSelf) : oldSelf });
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
      findings.addBroken(rule, messageOf(rule, { self, oldSelf }), stepsOf(rule.fieldPath), isRatcheted);
    }
  }
}

/** Evaluates the CEL rules on a value that has been pruned and defaulted. */
export function checkRules(value: unknown, node: SchemaNode, findings: Findings, change?: Change): void {
  // The server does not run rules on values that they were not compiled for.
  if (!node.hasRules || findings.issues.some(({ code }) => /^(type|required|enum|format)$/.test(code))) return;
  startObject();
  new RuleWalk(findings).visit(value, node, change);
}
