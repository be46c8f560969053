import { referencesIn, typesIn } from "../model/queries.js";
import type { Declaration, Module, Reference } from "../model/types.js";

/**
 * The versions of a group often have the same types. This leaves each such type in the first module that has it, and
 * the later modules export it from there under their own names. The modules' types must not be recursive.
 */
export function shareAcrossVersions(modules: Module[]): void {
  /** Where each distinct type is declared, by all that it says apart from its name. */
  const homes = new Map<string, Reference>();

  for (const module of modules) {
    const byName = new Map(module.declarations.map((each) => [each.name, each]));
    const found = new Map<string, Reference>();

    function findHome(declaration: Declaration): Reference {
      for (const reference of typesIn(declaration).flatMap(referencesIn))
        if (reference.module === module.path) Object.assign(reference, homeOf(reference.name));
      const here: Reference = { form: "reference", module: module.path, name: declaration.name };
      if (declaration.form === "alias" || declaration.kind) return here;
      const refines = declaration.refines && homeOf(declaration.refines);
      const content = JSON.stringify({ ...declaration, name: undefined, refines });
      return homes.get(content) ?? homes.set(content, here).get(content)!;
    }

    function homeOf(name: string): Reference {
      return found.get(name) ?? found.set(name, findHome(byName.get(name)!)).get(name)!;
    }

    module.declarations = module.declarations.map((declaration) => {
      const { name } = declaration;
      const home = homeOf(name);
      return home.module === module.path ? declaration : { form: "alias", name, type: home, isSecondName: true };
    });
  }
}
