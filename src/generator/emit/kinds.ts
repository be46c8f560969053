import type { Paths } from "kubewire/runtime";
import { kindsIn } from "../model/queries.js";
import type { KindInfo, Struct } from "../model/types.js";
import { declarationDoc } from "./docs.js";
import { tableName } from "./field-tables.js";
import { wirePath, type Context } from "./imports.js";
import { floatPathsOf, jsonFormsOf } from "./json-forms.js";
import { catalogName, printModuleCatalog } from "./module-catalog.js";
import { printSharedSchemas } from "./shared-schemas.js";
import { literal, literalKey, pure } from "./syntax.js";

function printFacts(
  { facts, extraFacts, list, hasCatalog }: KindInfo,
  schemaName: string | undefined,
  { release }: Context,
): string {
  const lines = Object.entries({ ...facts, ...extraFacts, release })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${literalKey(key)}: ${literal(value)}`);
  if (list) lines.push(`list: ${list}`);
  if (hasCatalog) lines.push(catalogName);
  if (schemaName) lines.push(`schema: ${schemaName}`);
  return `{\n${lines.map((line) => `  ${line},\n`).join("")}} as const`;
}

function printKind(struct: Struct, kind: KindInfo, schemaName: string | undefined, context: Context): string {
  const { imports, module, resolve } = context;
  const { name, protobuf } = struct;
  const facts = `factsOf${name}`;
  const fromWire = (name: string): string => imports.named(imports.specifier(wirePath(module.path)), name);
  const { microTimes, rawExtensions } = protobuf || kind.hasCatalog ? jsonFormsOf(struct, resolve) : {};
  const at = (name: string, paths: Paths, next?: string): string =>
    `${pure} ${imports.runtime(name)}(${literal(paths)}${next ? `, ${next}` : ""})`;
  const floats = floatPathsOf(struct, resolve);
  const prepareTimes = microTimes && at("microTimesAt", microTimes);
  const args = [
    facts,
    ...(protobuf ? [fromWire(`decode${name}`), fromWire(`encode${name}`)] : []),
    floats ? at("floatsAt", floats, prepareTimes) : prepareTimes,
    rawExtensions && at("rawExtensionsAt", rawExtensions),
    protobuf && fromWire(tableName(name)),
  ];
  while (!args.at(-1)) args.pop();
  const type = `${imports.runtimeType(protobuf ? "ProtobufKind" : "Kind")}<${name}, typeof ${facts}>`;
  // A named interface keeps the facts out of hovers and out of users' declaration files.
  let typeName = `${name}Kind`;
  while (resolve({ form: "reference", module: module.path, name: typeName })) typeName += "_";
  const members = kind.stored ? `{\n  /** For types only. */\n  readonly "~stored"?: ${kind.stored};\n}` : "{}";
  return [
    `const ${facts} = ${printFacts(kind, schemaName, context)};`,
    `export interface ${typeName} extends ${type} ${members}`,
    `${declarationDoc(struct, context.release)}export const ${name}: ${typeName} =`,
    `  ${pure} ${imports.runtime(protobuf ? "protobufKind" : "jsonKind")}(${args.map((arg) => arg || "undefined").join(", ")});`,
  ].join("\n");
}

export function printKinds(context: Context): string[] {
  const schemas = printSharedSchemas(context);
  // A resource refers to its list kind, which must therefore come first.
  const kinds = kindsIn(context.module.declarations)
    .sort((a, b) => Number(Boolean(a.kind!.list)) - Number(Boolean(b.kind!.list)))
    .map((struct) => printKind(struct, struct.kind!, schemas.nameOf(struct), context));
  return [...schemas.constants, ...printModuleCatalog(context), ...kinds];
}
