// The server checks some constants when it compiles a rule: patterns, format strings, and the arguments of conversions.
import { compilePattern } from "../../definitions/pattern.js";
import { startObject, startRule } from "./budget.js";
import { conversions } from "./conversions.js";
import { summaryOf, type Call, type Expression } from "./parse.js";
import { clausePattern } from "./printf.js";
import { time } from "./time.js";
import { dyn, nameOf, unknown, type Type } from "./types.js";
import { fail } from "./values.js";

type Types = Map<Expression, Type>;

/** The value of a literal, or of conversions of one. Undefined for anything else. Throws if a conversion fails. */
function constantOf(node: Expression | undefined): unknown {
  if (node?.kind === "literal") return node.value;
  if (node?.kind !== "call" || !/^(bool|bytes|double|int|uint|string|duration|timestamp)$/.test(node.name))
    return undefined;
  const argument = constantOf(node.args[0]);
  return argument === undefined ? undefined : (conversions[node.name] ?? time[node.name]!)(argument);
}

const typesOfVerb: Record<string, string> = {
  s: "list map int uint double bool string timestamp bytes duration type null",
  d: "int uint",
  o: "int uint",
  b: "int uint bool",
  x: "int uint string bytes",
  X: "int uint string bytes",
  f: "double string",
  e: "double string",
};

function checkPrintable(value: Expression, verb: string, types: Types): void {
  const allowed = typesOfVerb[verb] ?? fail(`there is no clause %${verb}`);
  const given = types.get(value)!;
  if (given !== dyn && given !== unknown && !allowed.split(" ").includes(given.name))
    fail(`%${verb} cannot print a value of type ${nameOf(given)}`);
  if (value.kind === "list" || value.kind === "map")
    for (const entry of value.entries) checkPrintable(entry.value, verb, types);
}

function checkFormat({ args: [template, values] }: Call, types: Types): void {
  if (template?.kind !== "literal" || values?.kind !== "list") return;
  const clauses = [...(template.value as string).matchAll(clausePattern)].filter(([clause]) => clause !== "%%");
  const { entries } = values;
  if (clauses.length !== entries.length) fail(`it has ${clauses.length} clauses for ${entries.length} values`);
  clauses.forEach(([, , verb], index) => checkPrintable(entries[index]!.value, verb!, types));
}

function checkCall(call: Call, types: Types): void {
  const pattern = /^(matches|find|findAll)$/.test(call.name) ? constantOf(call.args[1]) : undefined;
  if (typeof pattern === "string") compilePattern(pattern);
  else if (call.name === "format") checkFormat(call, types);
  else constantOf(call);
}

/** The first wrong constant among the parts of a rule whose types are right. */
export function constantFault(types: Types): string | undefined {
  startObject();
  startRule();
  for (const node of types.keys()) {
    if (node.kind !== "call") continue;
    try {
      checkCall(node, types);
    } catch (error) {
      return `the argument of ${node.name}() is wrong: ${summaryOf(error)}`;
    }
  }
  return undefined;
}
