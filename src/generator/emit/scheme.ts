import { kindsIn } from "../model/queries.js";
import type { Model } from "../model/types.js";
import type { Imports } from "./imports.js";
import { pure } from "./syntax.js";

export function printScheme({ modules }: Model, imports: Imports): string[] {
  const structs = modules.flatMap(({ path, declarations }) =>
    kindsIn(declarations).map((struct) => ({ path, struct })),
  );
  const kinds = structs.map(({ path, struct }) => `${imports.generated(path, false)}.${struct.name}`);
  const functions = [
    "findKind",
    "fromJson",
    "toJson",
    ...(structs.some(({ struct }) => struct.protobuf) ? ["fromProtobuf", "toProtobuf"] : []),
  ];
  const schemeType = `${imports.runtimeType("Scheme")}<AnyKind>`;
  return [
    `export type AnyKind =${kinds.map((kind) => `\n  | typeof ${kind}`).join("") || " never"};`,
    `/** An object of any of these kinds. Its \`apiVersion\` and \`kind\` narrow it. */\nexport type AnyObject = ${imports.runtimeType("ObjectIn")}<AnyKind>;`,
    `export const kinds: readonly AnyKind[] = [\n${kinds.map((kind) => `  ${kind},\n`).join("")}];`,
    `const scheme: ${schemeType} = ${pure} ${imports.runtime("createScheme")}(kinds);`,
    functions.map((name) => `export const ${name}: ${schemeType}["${name}"] = scheme.${name};`).join("\n"),
  ];
}
