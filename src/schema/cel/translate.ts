// The CEL library differs from Go's in its operators and functions, and has no way to replace them. So a rule is printed
// again as CEL in which each of them is a call of one macro, `own(name, [operands])`, that runs our version. The library
// is left with literals, variables, loops, `&&`, `||` and `?:`.
import type { Checked } from "./check.js";
import type { Call, Entry, Expression, Loop } from "./parse.js";
import { unescapeKeyword } from "./types.js";

const list = (items: string[]): string => `[${items.join(", ")}]`;

const own = (name: string, ...operands: string[]): string => `own("${name}", ${list(operands)})`;

const selectors = { ".": "[]", ".?": "[?]", has: "has" };

/** One of the library's loops, which charges the budget for each step. */
function libraryLoop(range: string, name: string, variable: string, [first, ...others]: string[]): string {
  return `${range}.${name}(${[variable, own("@step", first!), ...others].join(", ")})`;
}

/** The library has no loops with two variables, so such a loop runs over entries and binds the two itself. */
function loopOverEntries(range: string, name: string, [key, value]: string[], bodies: string[]): string {
  if (name === "transformMap") bodies.push(list([key!, bodies.pop()!]));
  const bound = bodies.map(
    (body) => `cel.bind(${key}, entry__[0], cel.bind(${value}, ${own("[]", "entry__", "1")}, ${body}))`,
  );
  const libraryName = name.startsWith("transform") ? "map" : name.replace("One", "_one");
  const result = libraryLoop(own("@entries", range), libraryName, "entry__", bound);
  return name === "transformMap" ? own("@map", result) : name === "transformMapEntry" ? own("@merged", result) : result;
}

/** The server runs the version of these functions that it chose by the checked types, and fails on any other value. */
const isChosenByType = (name: string): boolean =>
  /^(bool|bytes|double|int|uint|string|duration|timestamp|isSorted|min|max|sum|sort)$/.test(name);

/** Prints a checked rule in the form that `program.ts` evaluates. */
export function translate(root: Expression, { types, typeNames }: Checked): string {
  function printLoop({ name, variables, filter, body, ...loop }: Loop): string {
    const range = print(loop.range);
    const bodies = filter ? [print(filter), print(body)] : [print(body)];
    if (variables.length === 2) return loopOverEntries(range, name, variables, bodies);
    const variable = variables[0]!;
    if (name === "sortBy") return own("@sorted", libraryLoop(range, "map", variable, [list([bodies[0]!, variable])]));
    if (name !== "optMap" && name !== "optFlatMap") return libraryLoop(range, name, variable, bodies);
    const results = libraryLoop(own("unwrapOpt", list([range])), "map", variable, bodies);
    return own("first", name === "optMap" ? results : own("unwrapOpt", results));
  }

  /** A value of these types is plain JSON if it came through an optional `oldSelf`. */
  function printWithTypeTest(node: Expression): string {
    const type = types.get(node)!;
    const { name } = type.name === "list" ? type.params[0]! : type;
    return /^(double|bytes|duration|timestamp)$/.test(name) ? own("@expect", print(node), `"${name}"`) : print(node);
  }

  function printCall(node: Call): string {
    const args = node.args.map(isChosenByType(node.name) ? printWithTypeTest : print);
    switch (node.name) {
      case "&&":
      case "||":
        return `(${args.join(node.name)})`;
      case "?:":
        return `(${args[0]} ? ${args[1]} : ${args[2]})`;
      case "or":
      case "orValue":
        // The library evaluates the argument only if it is needed.
        return `${own("@optional", args[0]!)}.${node.name}(${args.slice(1).join(", ")})`;
      case "sum":
        return own("sum", args[0]!, `"${types.get(node)!.name}"`);
      default:
        return own(node.name, ...args);
    }
  }

  function printList(entries: Entry[]): string {
    if (!entries.some(({ isOptional }) => isOptional)) return list(entries.map(({ value }) => print(value)));
    const optionals = entries.map(({ value, isOptional }) =>
      isOptional ? print(value) : own("optional.of", print(value)),
    );
    return own("unwrapOpt", list(optionals));
  }

  const printEntry = ({ key, value, isOptional }: Entry): string =>
    list([print(key!), print(value), ...(isOptional ? ["true"] : [])]);

  function print(node: Expression): string {
    if (typeNames.has(node)) return own("@type", `"${typeNames.get(node)}"`);
    switch (node.kind) {
      case "literal":
        return node.text;
      case "name":
        return node.name;
      case "select":
        return own(selectors[node.form], print(node.holder), `"${unescapeKeyword(node.field)}"`);
      case "list":
        return printList(node.entries);
      case "map":
        return own("@map", list(node.entries.map(printEntry)));
      case "call":
        return printCall(node);
      case "loop":
        return printLoop(node);
    }
  }

  return print(root);
}
