// The schemas that `validate` needs for the kinds of one module from `kubewire api`.
import { kindsIn, referencesIn, typesIn } from "../model/queries.js";
import type { Declaration } from "../model/types.js";
import type { Context } from "./imports.js";
import { catalogJson } from "./schemas.js";
import { template } from "./syntax.js";

export const catalogName = "catalog";

/** The module's kinds and all that they hold, by module. Built-in types are left to the package's own catalog. */
function reachedFrom(kinds: Declaration[], { module, imports, resolve }: Context): Map<Declaration, string> {
  const paths = new Map(kinds.map((kind) => [kind, module.path]));
  for (const [declaration] of paths) {
    for (const reference of typesIn(declaration).flatMap(referencesIn))
      if (imports.isOwn(reference.module)) paths.set(resolve(reference)!, reference.module);
  }
  return paths;
}

/** Nothing, unless a kind in the module asks for it. */
export function printModuleCatalog(context: Context): string[] {
  const kinds = kindsIn(context.module.declarations).filter(({ kind }) => kind!.hasCatalog);
  if (kinds.length === 0) return [];
  const modules = [...reachedFrom(kinds, context)].map(([declaration, path]) => ({
    path,
    declarations: [declaration],
  }));
  return [
    `const ${catalogName}: { readonly json: string } = {\n  json: ${template(catalogJson(modules, context.resolve))},\n};`,
  ];
}
