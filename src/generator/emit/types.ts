import { jsonFields } from "../model/queries.js";
import type { Declaration, Scalar, Struct, Type } from "../model/types.js";
import { declarationDoc, fieldDoc } from "./docs.js";
import type { Context } from "./imports.js";
import { propertyName, quote } from "./syntax.js";

/** Capitalised names are the runtime's. */
const scalarTypes: Record<Scalar, string> = {
  string: "string",
  boolean: "boolean",
  int32: "number",
  int64: "number",
  uint32: "number",
  uint64: "number",
  double: "number",
  bytes: "Base64",
  time: "Time",
  microTime: "MicroTime",
  duration: "Duration",
  quantity: "Quantity",
  intOrString: "IntOrString",
  json: "JsonValue",
  rawExtension: "JsonValue",
  runtimeUnknown: "JsonValue",
  fieldsV1: "JsonObject",
  stringList: "string[]",
};

function printType(type: Type, context: Context): string {
  const { imports, module } = context;
  switch (type.form) {
    case "scalar": {
      if (type.enumeration) return printType(type.enumeration, context);
      const name = scalarTypes[type.scalar];
      return /^[A-Z]/.test(name) ? imports.runtimeType(name) : name;
    }
    case "reference":
      if (type.isBuiltIn) return `${imports.builtIn(type.module, true)}.${type.name}`;
      if (type.module === module.path) return type.name;
      return `${imports.module(type.module, true)}.${type.name}`;
    case "list": {
      const item = printType(type.item, context);
      return type.item.form === "nullable" || type.item.form === "union" ? `(${item})[]` : `${item}[]`;
    }
    case "map":
      return `{ [key: string]: ${printType(type.value, context)} }`;
    case "nullable":
      return `${printType(type.type, context)} | null`;
    case "literal":
      return JSON.stringify(type.value);
    case "union":
      return type.members.map((each) => printType(each, context)).join(" | ") || "never";
  }
}

function printMembers(struct: Struct, context: Context): string[] {
  const facts = struct.kind?.facts;
  // Optional, since list items and templates go without.
  const typeMeta = facts
    ? [`apiVersion?: ${facts.unversioned ? "string" : quote(facts.apiVersion)}`, `kind?: ${quote(facts.kind)}`]
    : [];
  return [
    ...typeMeta.map((line) => `  ${line} | undefined;\n`),
    ...jsonFields(struct, context.resolve).map((field) => {
      const { name, type, required } = field;
      return `${fieldDoc(field)}  ${propertyName(name)}${required ? "" : "?"}: ${printType(type, context)}${required ? "" : " | undefined"};\n`;
    }),
    ...(struct.rest ? [`  [key: string]: ${printType(struct.rest, context)} | undefined;\n`] : []),
  ];
}

function printVariants({ variants, fields }: Struct, context: Context): string {
  if (!variants) return "";
  const types = new Map(fields.map(({ name, type }) => [name, type]));
  const lines = variants.map(({ present, absent }) => {
    const members = [
      ...present.map((name) => `${propertyName(name)}: ${printType(types.get(name)!, context)}`),
      ...absent.map((name) => `${propertyName(name)}?: undefined`),
    ];
    return `  | { ${members.join("; ")} }\n`;
  });
  return ` & (\n${lines.join("")})`;
}

/** Type aliases rather than interfaces, because only they are assignable to `JsonValue`. */
export function printDeclaration(declaration: Declaration, context: Context): string {
  const head = `${declarationDoc(declaration, context.release)}export type ${declaration.name} = `;
  if (declaration.form === "alias")
    return `${head}${printType(declaration.type, context)}${declaration.enumeration ? " | (string & {})" : ""};`;
  const members = printMembers(declaration, context);
  if (declaration.refines) return `${head}{\n${members.join("")}} & ${declaration.refines};`;
  if (members.length === 0) return `${head}{ [key: string]: never };`;
  return `${head}{\n${members.join("")}}${printVariants(declaration, context)};`;
}
