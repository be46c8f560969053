import type { JsonObject } from "kubewire/runtime";
import { groupBy } from "../../core/objects/values.js";
import { rankOf, type Definition, type Version } from "../../definitions/read-crds.js";
import { listFactsOf, namingFactsOf, restFactsOf } from "../../definitions/facts.js";
import { GeneratorError } from "../error.js";
import type { Model, Module } from "../model/types.js";
import { Declarations } from "../shapes/declarations.js";
import { addListKind } from "../shapes/lists.js";
import { SchemaTypes } from "../shapes/schema-types.js";
import { addStoredTypes } from "../shapes/stored.js";
import { shareAcrossVersions } from "./versions.js";

interface Served {
  definition: Definition;
  version: Version;
}

function addKinds(declarations: Declarations, { definition, version }: Served, name: string, listName: string): void {
  const facts = restFactsOf(definition, version);
  const { schema, scalePaths } = version;
  const root = { ...schema, properties: { metadata: {}, ...schema.properties } };
  const struct = new SchemaTypes(declarations).declareKind(name, root);
  if (version.deprecation !== undefined) {
    const notice = `Deprecated: ${version.deprecation || `${facts.apiVersion} ${facts.kind} is deprecated.`}`;
    struct.description = `${struct.description ?? ""}\n\n${notice}`;
  }
  const extraFacts = { ...namingFactsOf(definition, version), ...(scalePaths && { scalePaths }) };
  struct.kind = { facts, list: listName, extraFacts, schema: schema as JsonObject };
  addListKind(declarations, listName, name, listFactsOf(definition, version));
}

function moduleOf(path: string, served: Served[]): Module {
  const declarations = new Declarations(path);
  // Kinds choose their names before any nested type does.
  const names = served.map(
    ({ definition }) => [declarations.claim(definition.kind), declarations.claim(definition.listKind)] as const,
  );
  served.forEach((each, index) => addKinds(declarations, each, ...names[index]!));
  const module = declarations.finish();
  addStoredTypes(
    module,
    names.map(([name]) => name),
  );
  return module;
}

function modulesOf(group: string, served: Served[]): Module[] {
  const modules = groupBy(served, ({ version }) => version.name)
    .sort(([a], [b]) => rankOf(b) - rankOf(a))
    .map(([version, kinds]) => moduleOf(`${group}/${version}`, kinds));
  if (modules.length > 1) shareAcrossVersions(modules);
  return modules.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** A module for each group and served version. */
export function crdModel(definitions: Definition[]): Model {
  const served = definitions.flatMap((definition) => definition.versions.map((version) => ({ definition, version })));
  if (served.length === 0) throw new GeneratorError("no CRD in the input has a served version");
  const modules = groupBy(served, ({ definition }) => definition.group).flatMap(([group, its]) =>
    modulesOf(group, its),
  );
  return { command: "crd", source: "CustomResourceDefinitions", modules };
}
