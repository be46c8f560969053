// Reads a rule with the CEL library's parser, into a small tree that the type checker and the translator share.
import { Environment, type ASTNode } from "@marcbachmann/cel-js";
import { cachedByText } from "./cache.js";
import { groupMarker, optionalMarker, respell } from "./respell.js";
import { isFunction } from "./signatures.js";

/** An item of a list, or with a `key` an entry of a map. */
export interface Entry {
  key?: Expression;
  value: Expression;
  /** Written `?value`, or `?key: value`: left out if the value is an empty optional. */
  isOptional: boolean;
}

/** A macro that binds variables, such as `range.all(x, body)` or `range.map(x, filter, body)`. */
export interface Loop {
  kind: "loop";
  name: string;
  range: Expression;
  variables: string[];
  filter: Expression | undefined;
  body: Expression;
}

/** A function, an operator, or a method whose first argument is the receiver. */
export interface Call {
  kind: "call";
  name: string;
  isMethod: boolean;
  args: Expression[];
}

/** A parsed rule, or a part of one. */
export type Expression =
  | { kind: "literal"; value: unknown; text: string }
  | { kind: "name"; name: string }
  | { kind: "select"; form: "." | ".?" | "has"; holder: Expression; field: string }
  | { kind: "list" | "map"; entries: Entry[] }
  | Call
  | Loop;

/** For each macro and count of arguments, how many of the arguments are variables. */
const variableCounts = new Map([
  ..."all/2 exists/2 exists_one/2 filter/2 map/2 map/3 sortBy/2 optMap/2 optFlatMap/2"
    .split(" ")
    .map((macro) => [macro, 1] as const),
  ..."all/3 exists/3 exists_one/3 existsOne/3".split(" ").map((macro) => [macro, 2] as const),
  ...["List", "Map", "MapEntry"].flatMap((result) =>
    [3, 4].map((count) => [`transform${result}/${count}`, 2] as const),
  ),
]);

const call = (name: string, args: Expression[], isMethod = false): Call => ({ kind: "call", name, isMethod, args });

function entryOf(value: ASTNode, key?: ASTNode): Entry {
  const first = key ?? value;
  const isOptional = first.op === "?:" && first.args[0].args === optionalMarker;
  const unmarked = convert(isOptional ? first.args[2] : first);
  return key ? { key: unmarked, value: convert(value), isOptional } : { value: unmarked, isOptional };
}

function loopOf(name: string, range: ASTNode, args: ASTNode[], variableCount: number): Loop {
  const variables = args.slice(0, variableCount).map((variable) => {
    if (variable.op !== "id") throw new Error(`the variable of ${name}() must be a simple name`);
    return variable.args;
  });
  if (variables[0] === variables[1]) throw new Error(`the variables of ${name}() must differ`);
  const bodies = args.slice(variableCount).map(convert);
  return { kind: "loop", name, range: convert(range), variables, body: bodies.pop()!, filter: bodies[0] };
}

function methodOf(name: string, receiver: ASTNode, args: ASTNode[]): Expression {
  const variableCount = variableCounts.get(`${name}/${args.length}`);
  if (variableCount) return loopOf(name, receiver, args, variableCount);
  if (receiver.op === "id" && isFunction(`${receiver.args}.${name}`))
    return call(`${receiver.args}.${name}`, args.map(convert));
  return call(name, [receiver, ...args].map(convert), true);
}

function functionOf(name: string, args: Expression[]): Expression {
  if (name !== groupMarker && name !== "has") return call(name, args);
  const [only] = args;
  if (name === groupMarker && args.length === 1) return only!;
  if (name === groupMarker) throw new Error("parentheses must hold one expression");
  if (args.length === 1 && only?.kind === "select" && only.form === ".") return { ...only, form: "has" };
  throw new Error("has() takes a field, as in has(self.name)");
}

/** The library reads `a == b < c` as `a == (b < c)`. To Go, all comparisons rank alike and group from the left. */
function equalityOf(operator: string, left: Expression, right: ASTNode): Expression {
  if (!/^([<>]=?|in)$/.test(right.op)) return call(operator, [left, convert(right)]);
  const [middle, last] = right.args as [ASTNode, ASTNode];
  return call(right.op, [equalityOf(operator, left, middle), convert(last)]);
}

function literalOf(value: unknown, text: string): Expression {
  if (typeof value === "bigint" && BigInt.asIntN(64, value) !== value) throw new Error(`${text} is too large an int`);
  return { kind: "literal", value, text };
}

function convert(node: ASTNode): Expression {
  switch (node.op) {
    case "value":
      return literalOf(node.args, node.input.slice(node.start, node.end));
    case "id":
      return { kind: "name", name: node.args };
    case ".":
    case ".?":
      return { kind: "select", form: node.op, holder: convert(node.args[0]), field: node.args[1] };
    case "call":
      return functionOf(node.args[0], node.args[1].map(convert));
    case "rcall":
      return methodOf(...node.args);
    case "list":
      return { kind: "list", entries: node.args.map((item) => entryOf(item)) };
    case "map":
      return { kind: "map", entries: node.args.map(([key, value]) => entryOf(value, key)) };
    case "-_":
      // The smallest int has no positive twin.
      if (typeof node.args.args === "bigint") return literalOf(-node.args.args, `-${node.args.args}`);
      return call(node.op, [convert(node.args)]);
    case "!_":
      return call(node.op, [convert(node.args)]);
    case "==":
    case "!=":
      return equalityOf(node.op, convert(node.args[0]), node.args[1]);
    default:
      return call(node.op, node.args.map(convert));
  }
}

/** Roomier than the server's limits, because a translated rule is larger than its source. */
export const libraryOptions = {
  enableOptionalTypes: true,
  homogeneousAggregateLiterals: false,
  limits: { maxDepth: 1200, maxAstNodes: 1_000_000, maxListElements: 100_000, maxMapEntries: 100_000 },
};

let parser: Environment | undefined;

/** Throws if the text is not CEL. */
export const parse: (source: string) => Expression = cachedByText((source) =>
  convert((parser ??= new Environment(libraryOptions)).parse(respell(source)).ast),
);

/** The first line of an error. The library's messages go on to show the expression, which is no longer the user's. */
export const summaryOf = (error: unknown): string => (error as Error).message.split("\n")[0]!;
