import { groupBy } from "../../core/objects/values.js";
import type { Definition, Version } from "../../definitions/read-crds.js";
import { factsOf, listFactsOf, namingFactsOf } from "../../definitions/facts.js";
import { GeneratorError } from "../error.js";
import { kindsIn } from "../model/queries.js";
import type { Model, Module } from "../model/types.js";
import { Declarations, metaType } from "./declarations.js";
import { storedTypes } from "./stored.js";

interface Served {
  definition: Definition;
  version: Version;
}

function addKinds(declarations: Declarations, { definition, version }: Served, name: string, listName: string): void {
  const { schema, scalePaths, ...facts } = factsOf(definition, version);
  const struct = declarations.addKind(name, version.schema);
  if (version.deprecation !== undefined) {
    const notice = `Deprecated: ${version.deprecation || `${facts.apiVersion} ${facts.kind} is deprecated.`}`;
    struct.description = `${struct.description ?? ""}\n\n${notice}`;
  }
  const extraFacts = { ...namingFactsOf(definition, version), ...(scalePaths && { scalePaths }) };
  struct.kind = { facts, list: listName, extraFacts, schema };
  declarations.module.declarations.push({
    form: "struct",
    name: listName,
    fields: [
      { name: "metadata", type: metaType("ListMeta"), required: false },
      { name: "items", type: { form: "list", item: declarations.reference(name) }, required: true },
    ],
    kind: { facts: listFactsOf(definition, version) },
  });
}

function moduleOf(path: string, served: Served[]): Module {
  const declarations = new Declarations(path);
  // Kinds choose their names before any nested type does.
  const names = served.map(
    ({ definition }) => [declarations.claim(definition.kind), declarations.claim(definition.listKind)] as const,
  );
  served.forEach((each, index) => addKinds(declarations, each, ...names[index]!));
  const storedName = storedTypes(declarations.module);
  for (const { name, kind } of kindsIn(declarations.module.declarations))
    if (kind!.list) kind!.stored = storedName(name);
  return declarations.module;
}

export function crdModel(definitions: Definition[]): Model {
  const served = definitions.flatMap((definition) => definition.versions.map((version) => ({ definition, version })));
  if (served.length === 0) throw new GeneratorError("no CRD in the input has a served version");
  const byPath = groupBy(served, ({ definition, version }) => `${definition.group}/${version.name}`);
  const modules = byPath.map(([path, kinds]) => moduleOf(path, kinds));
  return { command: "crd", source: "CustomResourceDefinitions", modules };
}
