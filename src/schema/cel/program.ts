// Makes a rule's text into a function: it is parsed, checked, translated, and then handed to the CEL library.
import { Environment, Optional, type ASTNode } from "@marcbachmann/cel-js";
import { addresses } from "./addresses.js";
import { charge } from "./budget.js";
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

/** One call of the macro `own(name, [operands])`. */
interface OwnCall {
  apply: Library[string];
  operands: ASTNode[];
  cost: number;
}

/** What the library asks of a macro. */
const macroHooks = {
  async: false,
  typeCheck(
    checker: { check(node: ASTNode, context: unknown): unknown; getType(name: string): unknown },
    { operands }: OwnCall,
    context: unknown,
  ): unknown {
    for (const operand of operands) checker.check(operand, context);
    return checker.getType("dyn");
  },
  evaluate(
    evaluator: { run(node: ASTNode, context: unknown): unknown },
    { apply, operands, cost }: OwnCall,
    context: unknown,
  ): unknown {
    charge(cost);
    // Most calls have one or two operands, and need no array.
    if (operands.length === 1) return apply(evaluator.run(operands[0]!, context));
    if (operands.length === 2) return apply(evaluator.run(operands[0]!, context), evaluator.run(operands[1]!, context));
    return apply(...operands.map((operand) => evaluator.run(operand, context)));
  },
};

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
    .registerFunction("own(ast, ast): dyn", ({ args: [name, operands] }: { args: ASTNode[] }) => ({
      ...macroHooks,
      apply: functions[name!.args as string],
      operands: operands!.args,
      cost: name!.args === "@step" ? 1 : 0.1,
    })));

/** Gives the reason instead, if the rule cannot be evaluated. Its text is only ever read as CEL. */
export function compile(source: string, self: Type, optionalOldSelf?: boolean): Program | string {
  try {
    const expression = parse(source);
    const checked = check(expression, self, optionalOldSelf);
    if (checked.undeclared) return checked.undeclared;
    const run = environment().parse(translate(expression, checked));
    const { error } = run.check();
    if (error) throw error;
    return { run, usesOldSelf: checked.usesOldSelf };
  } catch (error) {
    return summaryOf(error);
  }
}
