import { Environment, type ASTNode } from "@marcbachmann/cel-js";
import { Duration } from "@marcbachmann/cel-js/evaluator";
import { canonicalTime, parseDuration } from "kubewire/runtime";
import { addresses } from "./addresses.js";
import { charge, scanned } from "./budget.js";
import { collections, concatenate, listed } from "./collections.js";
import { formats } from "./formats.js";
import { ordered } from "./ordered.js";
import { show, strings } from "./strings.js";
import { translate } from "./translate.js";
import { areEqual, durationOf, fail, Opaque, type Library } from "./values.js";

export interface Program {
  usesOldSelf: boolean;
  /** Throws where CEL gives an error. */
  run(variables: { self: unknown; oldSelf?: unknown }): unknown;
}

interface Macro {
  apply: Library[string];
  operands: ASTNode[];
  cost: number;
}

const standard = new Map<string, (variables: object) => unknown>();

/** What the library itself makes of an expression. */
const byLibrary = (expression: string, self: unknown, oldSelf?: unknown): unknown =>
  (standard.get(expression) ?? standard.set(expression, environment().parse(expression)).get(expression)!)({
    self,
    oldSelf,
  });

function add(left: unknown, right: unknown): unknown {
  if (Array.isArray(left)) return concatenate(left, right as unknown[]);
  return typeof left === "string" ? scanned(left) + scanned(right) : byLibrary("self + oldSelf", left, right);
}

function toInt(value: unknown): unknown {
  if (value instanceof Date) return BigInt(Math.floor(+value / 1000));
  if (typeof value === "string" && !/^[+-]?\d{1,99}$/.test(value)) fail("not an integer");
  const whole = BigInt(typeof value === "number" ? Math.trunc(value) : (value as bigint));
  return BigInt.asIntN(64, whole) === whole ? whole : fail("integer overflow");
}

/** Where the library lacks a conversion, or takes more than Go does. */
const conversions: Library = {
  int: toInt,
  bool: (value) => value === "T" || (value !== "F" && byLibrary("bool(self)", value)),
  double: (value) => (/^0[box]/i.test(value) ? fail("not a number") : byLibrary("double(self)", value)),
  string: (value) =>
    value instanceof Opaque
      ? value.identity
      : value instanceof Date || value instanceof Duration
        ? show(value)
        : byLibrary("string(self)", value),
  duration: (value) => (value instanceof Duration ? value : durationOf(parseDuration(scanned(value)))),
  timestamp(value) {
    if (typeof value === "bigint") return byLibrary("timestamp(self)", value);
    return value instanceof Date || canonicalTime(value) ? new Date(value) : fail("not an RFC 3339 time");
  },
};

const functions: Library = {
  ...collections,
  ...strings,
  ...addresses,
  ...ordered,
  ...formats,
  ...conversions,
  sum: (items: unknown[]) => (items.length > 0 ? listed(items).reduce(add) : 0n),
  "@step": (value) => value,
  "@+": add,
  "@==": areEqual,
  "@!=": (left, right) => !areEqual(left, right),
  "@read"(value) {
    if (typeof value === "string") charge(value.length / 100);
    return value;
  },
};

const hooks = {
  async: false,
  typeCheck(
    checker: { check(node: ASTNode, context: unknown): unknown; getType(name: string): unknown },
    macro: Macro,
    context: unknown,
  ): unknown {
    for (const operand of macro.operands) checker.check(operand, context);
    return checker.getType("dyn");
  },
  evaluate(
    evaluator: { run(node: ASTNode, context: unknown): unknown },
    { apply, operands, cost }: Macro,
    context: unknown,
  ): unknown {
    charge(cost);
    if (operands.length === 2) return apply(evaluator.run(operands[0]!, context), evaluator.run(operands[1]!, context));
    return apply(...operands.map((operand) => evaluator.run(operand, context)));
  },
};

let shared: Environment | undefined;

const environment = (): Environment =>
  (shared ??= new Environment({
    enableOptionalTypes: true,
    homogeneousAggregateLiterals: false,
    limits: { maxDepth: 600, maxListElements: 100_000, maxMapEntries: 100_000 },
  })
    .registerType("Opaque", Opaque)
    .registerVariable("self", "dyn")
    .registerVariable("oldSelf", "dyn")
    .registerFunction("own(ast, ast): dyn", ({ args: [name, operands] }: { args: ASTNode[] }) => ({
      ...hooks,
      apply: functions[name!.args as string],
      operands: operands!.args,
      cost: name!.args === "@step" ? 1 : 0.1,
    })));

/** Gives the reason, if the rule cannot be evaluated. Its text is only ever read as CEL. */
export function compile(source: string): Program | string {
  const variables = new Set<string>();
  try {
    const { ast } = environment().parse(source);
    const run = environment().parse(translate(ast, (name) => Object.hasOwn(functions, name), variables));
    const { error } = run.check();
    if (error) throw error;
    return { run, usesOldSelf: variables.has("oldSelf") };
  } catch (error) {
    return summaryOf(error);
  }
}

/** The library's messages go on to show the expression, which is not the user's. */
export const summaryOf = (error: unknown): string => (error as Error).message.split("\n")[0]!;
