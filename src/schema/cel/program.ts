// Makes a rule's text into a function: it is parsed, checked, translated, and then handed to the CEL library.
import { Environment, Optional, type ASTNode } from "@marcbachmann/cel-js";
import { addresses } from "./addresses.js";
import { charge } from "./budget.js";
import { cachedByText } from "./cache.js";
import { check } from "./check.js";
import { collections } from "./collections.js";
import { conversions } from "./conversions.js";
import { formats } from "./formats.js";
import { operators } from "./operators.js";
import { ordered } from "./ordered.js";
import { libraryOptions, parse, summaryOf } from "./parse.js";
import { printf } from "./printf.js";
import { regex } from "./regex.js";
import { strings } from "./strings.js";
import { time } from "./time.js";
import { translate } from "./translate.js";
import type { Type } from "./types.js";
import { Duration, Opaque, Timestamp, type Library } from "./values.js";

/** What a rule can read, as CEL values. */
export interface Variables {
  self: unknown;
  oldSelf?: unknown;
}

/** A compiled rule or `messageExpression`. */
export interface Program {
  usesOldSelf: boolean;
  /** Throws where CEL gives an error. */
  run(variables: Variables): unknown;
}

const functions: Library = {
  ...operators,
  ...conversions,
  ...time,
  ...collections,
  ...strings,
  ...regex,
  ...printf,
  ...addresses,
  ...ordered,
  ...formats,
  "@step": (value) => value,
};

/** The library's evaluator and checker, as far as a macro uses them. `context` holds the variables. */
interface Evaluator {
  run(node: ASTNode, context: unknown): unknown;
}

interface TypeChecker {
  check(node: ASTNode, context: unknown): unknown;
  getType(name: string): unknown;
}

type Evaluate = (evaluator: Evaluator, context: unknown) => unknown;

/** The calls of `own` that have been parsed. One calls another directly, which is much quicker than through the library. */
const ownCalls = new WeakMap<ASTNode, Evaluate>();

function operandOf(node: ASTNode): Evaluate {
  if (node.op === "value") return () => node.args;
  return ownCalls.get(node) ?? ((evaluator, context) => evaluator.run(node, context));
}

function callOf(name: string, operands: Evaluate[]): Evaluate {
  const apply = functions[name]!;
  const cost = name === "@step" ? 1 : 0.1;
  const [first, second] = operands;
  return (evaluator, context) => {
    charge(cost);
    // Most calls have one or two operands, and need no array.
    if (operands.length === 1) return apply(first!(evaluator, context));
    if (operands.length === 2) return apply(first!(evaluator, context), second!(evaluator, context));
    return apply(...operands.map((operand) => operand(evaluator, context)));
  };
}

/** The macro `own(name, [operands])`, in the form that the library asks for. */
function ownMacro({ ast, args: [name, list] }: { ast: ASTNode; args: ASTNode[] }): object {
  const operands = list!.args as ASTNode[];
  const call = callOf(name!.args as string, operands.map(operandOf));
  ownCalls.set(ast, call);
  return {
    async: false,
    typeCheck(checker: TypeChecker, _macro: unknown, context: unknown): unknown {
      for (const operand of operands) checker.check(operand, context);
      return checker.getType("dyn");
    },
    evaluate: (evaluator: Evaluator, _macro: unknown, context: unknown) => call(evaluator, context),
  };
}

let shared: Environment | undefined;

const environment = (): Environment =>
  (shared ??= new Environment(libraryOptions)
    // A variable can hold only a value of a registered class.
    .registerType("OwnOpaque", Opaque)
    .registerType("OwnDuration", Duration)
    .registerType("OwnTimestamp", Timestamp)
    .registerType("OwnOptional", Optional as never)
    .registerType("OwnError", Error)
    .registerVariable("self", "dyn")
    .registerVariable("oldSelf", "dyn")
    .registerFunction("own(ast, ast): dyn", ownMacro));

const load = cachedByText((translated): Program["run"] => {
  const run = environment().parse(translated);
  const { error } = run.check();
  if (error) throw error;
  return run;
});

/** Gives the reason instead, if the rule cannot be evaluated. Its text is only ever read as CEL. */
export function compile(source: string, self: Type, optionalOldSelf?: boolean): Program | string {
  try {
    const expression = parse(source);
    const checked = check(expression, self, optionalOldSelf);
    if (checked.undeclared) return checked.undeclared;
    return { run: load(translate(expression, checked)), usesOldSelf: checked.usesOldSelf };
  } catch (error) {
    return summaryOf(error);
  }
}
