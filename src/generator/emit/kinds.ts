import { jsonFields, leavesOf, type Resolve } from "../model/queries.js";
import type { KindInfo, Struct } from "../model/types.js";
import { wirePath, type Context } from "./imports.js";
import { jsDoc, literal, literalKey, pure, quote } from "./syntax.js";

type Paths = { [key: string]: Paths | true };

/** The keys that lead from a struct to MicroTime fields, if any do. */
function microTimePaths(struct: Struct, resolve: Resolve, known: Map<Struct, Paths | undefined>): Paths | undefined {
  if (known.has(struct)) return known.get(struct);
  known.set(struct, undefined);
  const entries = jsonFields(struct, resolve).flatMap(({ name, type }) => {
    const [leaf] = leavesOf(type);
    const inner = leaf?.form === "reference" ? resolve(leaf) : undefined;
    const isMicroTime = leaf?.form === "scalar" && leaf.scalar === "microTime";
    const paths = isMicroTime || (inner?.form === "struct" && microTimePaths(inner, resolve, known));
    return paths ? [[name, paths] as const] : [];
  });
  if (entries.length > 0) known.set(struct, Object.fromEntries(entries));
  return known.get(struct);
}

function printFacts({ facts, extraFacts, list, schema }: KindInfo, { imports }: Context): string {
  const lines = Object.entries({ ...facts, ...extraFacts })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${literalKey(key)}: ${literal(value)}`);
  if (list) lines.push(`list: ${list}`);
  // Engines parse JSON faster than a literal, and the compiler need not type it.
  if (schema)
    lines.push(
      `schema: ${pure} globalThis.JSON.parse(${quote(JSON.stringify(schema))}) as ${imports.runtimeType("JsonObject")}`,
    );
  return `{\n${lines.map((line) => `  ${line},\n`).join("")}} as const`;
}

function printKind(struct: Struct, kind: KindInfo, context: Context, known: Map<Struct, Paths | undefined>): string {
  const { imports, module, resolve } = context;
  const { name, protobuf } = struct;
  const facts = `factsOf${name}`;
  const wire = protobuf && imports.generated(wirePath(module.path), false);
  const microTimes = protobuf && microTimePaths(struct, resolve, known);
  const args = [
    facts,
    ...(wire ? [`${wire}.decode${name}`, `${wire}.encode${name}`] : []),
    ...(microTimes ? [`${pure} ${imports.runtime("microTimesAt")}(${literal(microTimes)})`] : []),
  ];
  const type = `${imports.runtimeType(protobuf ? "ProtobufKind" : "Kind")}<${name}, typeof ${facts}>`;
  return [
    `const ${facts} = ${printFacts(kind, context)};`,
    `${jsDoc(struct.description)}export const ${name}: ${type} =`,
    `  ${pure} ${imports.runtime(protobuf ? "protobufKind" : "jsonKind")}(${args.join(", ")});`,
  ].join("\n");
}

export const kindsIn = (declarations: Context["module"]["declarations"]): Struct[] =>
  declarations.filter((each): each is Struct => each.form === "struct" && each.kind !== undefined);

export function printKinds(context: Context): string[] {
  const known = new Map<Struct, Paths | undefined>();
  // A resource refers to its list kind, which must therefore come first.
  return kindsIn(context.module.declarations)
    .sort((a, b) => Number(Boolean(a.kind!.list)) - Number(Boolean(b.kind!.list)))
    .map((struct) => printKind(struct, struct.kind!, context, known));
}
