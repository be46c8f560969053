import { groupBy } from "../../core/objects/values.js";
import type { Alias, Declaration, Reference } from "../model/types.js";
import type { Context } from "./imports.js";
import { quote } from "./syntax.js";

export const isSecondName = (declaration: Declaration): boolean =>
  declaration.form === "alias" && declaration.isSecondName === true;

/** Lists of exports, one for each module that declares the types. */
export function printSecondNames({ module, imports }: Context): string[] {
  const names = module.declarations
    .filter(isSecondName)
    .map((each) => ({ name: each.name, target: (each as Alias).type as Reference }));
  return groupBy(names, ({ target }) => target.module).map(([path, its]) => {
    const lines = its.map(({ name, target }) => `  ${target.name === name ? name : `${target.name} as ${name}`},\n`);
    return `export type {\n${lines.join("")}}${path === module.path ? "" : ` from ${quote(imports.specifier(path))}`};`;
  });
}
