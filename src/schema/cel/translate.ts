// The CEL library cannot be given other operators, nor other versions of its functions. So a rule is printed again as
// CEL in which those go through one macro, `own(name, [operands])`, and in which each loop pays for its steps.
import type { ASTNode } from "@marcbachmann/cel-js";

/** A field with such a name is written `__name__`. */
const reserved =
  /^__(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)__$/;

const own = (name: string, ...operands: string[]): string => `own("${name}", [${operands.join(", ")}])`;

const fieldOf = (name: string): string => `"${name.replace(reserved, "$1")}"`;

function loop(range: string, name: string, variable: string, bodies: string[]): string {
  const [first, ...others] = bodies;
  return `${range}.${name}(${[variable, own("@step", first!), ...others].join(", ")})`;
}

/** A loop with two variables is one over entries. */
function loopOverEntries(range: string, name: string, [key, value, ...bodies]: string[]): string {
  if (name === "transformMap") bodies.push(`[${key}, ${bodies.pop()}]`);
  const bound = bodies.map((body) => `cel.bind(${key}, entry__[0], cel.bind(${value}, entry__[1], ${body}))`);
  const result = loop(
    own("@entries", range),
    name.startsWith("transform") ? "map" : name.replace("One", "_one"),
    "entry__",
    bound,
  );
  return name === "transformMap" ? own("@map", result) : name === "transformMapEntry" ? own("@merged", result) : result;
}

/** Undefined if the method is no loop. */
function comprehension(range: string, name: string, args: string[]): string | undefined {
  const [variable = "", ...bodies] = args;
  if (
    /^transform(List|Map|MapEntry)$/.test(name) ||
    (/^(all|exists|exists_one|existsOne)$/.test(name) && args.length === 3)
  )
    return loopOverEntries(range, name, args);
  if (/^(all|exists|exists_one|map|filter)$/.test(name)) return loop(range, name, variable, bodies);
  if (name === "sortBy") return own("@sorted", loop(range, "map", variable, [`[${bodies[0]}, ${variable}]`]));
  if (name !== "optMap" && name !== "optFlatMap") return undefined;
  const results = loop(own("@items", range), "map", variable, bodies);
  return own("first", name === "optMap" ? results : own("unwrapOpt", results));
}

/** `isOwn` tells our functions from the library's. `variables` gets each name that the rule reads. */
export function translate(root: ASTNode, isOwn: (name: string) => boolean, variables: Set<string>): string {
  const read = (node: ASTNode): string => (node.op === "value" ? print(node) : own("@read", print(node)));

  function method(name: string, receiver: ASTNode, args: ASTNode[]): string {
    const qualified = receiver.op === "id" ? `${receiver.args}.${name}` : "";
    if (isOwn(qualified)) return own(qualified, ...args.map(print));
    const [target, operands] = [print(receiver), args.map(print)];
    if (isOwn(name)) return own(name, target, ...operands);
    const scans = /^(size|contains|trim)$/.test(name);
    return (
      comprehension(target, name, operands) ??
      `${scans ? own("@read", target) : target}.${name}(${operands.join(", ")})`
    );
  }

  function call(name: string, args: ASTNode[]): string {
    const [first] = args;
    if (name === "has" && first?.op === ".") return own("@has", print(first.args[0]), fieldOf(first.args[1]));
    return isOwn(name) ? own(name, ...args.map(print)) : `${name}(${args.map(read).join(", ")})`;
  }

  function print(node: ASTNode): string {
    switch (node.op) {
      case "value":
        return `(${node.input.slice(node.start, node.end)})`;
      case "id":
        variables.add(node.args);
        return node.args;
      case ".":
      case ".?":
        return reserved.test(node.args[1])
          ? `${print(node.args[0])}[${node.op.slice(1)}${fieldOf(node.args[1])}]`
          : print(node.args[0]) + node.op + node.args[1];
      case "[]":
      case "[?]":
        return `${print(node.args[0])}${node.op.slice(0, -1)}${print(node.args[1])}]`;
      case "call":
        return call(...node.args);
      case "rcall":
        return method(...node.args);
      case "list":
        return `[${node.args.map(print).join(", ")}]`;
      case "map":
        return own("@map", `[${node.args.map((pair) => `[${pair.map(print).join(", ")}]`).join(", ")}]`);
      case "?:":
        return `(${print(node.args[0])} ? ${print(node.args[1])} : ${print(node.args[2])})`;
      case "!_":
      case "-_":
        return `(${node.op[0]}${print(node.args)})`;
      case "==":
      case "!=":
      case "in":
      case "+":
        return own(`@${node.op}`, ...node.args.map(print));
      default:
        return `(${print(node.args[0])} ${node.op} ${print(node.args[1])})`;
    }
  }

  return print(root);
}
