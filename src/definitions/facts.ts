import type { JsonObject, JsonValue, KindFacts, ResourceFacts, Verb } from "kubewire/runtime";
import type { Definition, Version } from "./read-crds.js";
import { mapSchema, type SchemaFacts } from "./schema.js";

const subresourceVerbs: Verb[] = ["get", "patch", "update"];

/** What the API server does with one version of a CRD. */
export function restFactsOf(definition: Definition, version: Version): Omit<ResourceFacts, "list"> {
  const { group, kind, listKind, plural, scope } = definition;
  const apiVersion = `${group}/${version.name}`;
  return {
    apiVersion,
    group,
    version: version.name,
    kind,
    listKind,
    plural,
    scope,
    verbs: ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"],
    allNamespacesVerbs: scope === "Namespaced" ? ["list", "watch"] : [],
    contentTypes: ["application/json", "application/yaml"],
    subresources: {
      ...(version.scalePaths && { scale: { apiVersion: "autoscaling/v1", kind: "Scale", verbs: subresourceVerbs } }),
      ...(version.hasStatus && { status: { apiVersion, kind, verbs: subresourceVerbs } }),
    },
  };
}

/** The facts of a kind from one version of a CRD, as `validate` takes them. */
export function factsOf(definition: Definition, version: Version): Omit<ResourceFacts, "list"> & SchemaFacts {
  return {
    ...restFactsOf(definition, version),
    scalePaths: version.scalePaths,
    schema: mapSchema(version.schema, ({ description: _description, ...node }) => node) as JsonObject,
  };
}

export function namingFactsOf(
  { singular, shortNames, categories, storageVersion }: Definition,
  version: Version,
): Record<string, JsonValue> {
  return { singular, shortNames, categories, storage: version.name === storageVersion, storageVersion };
}

export function listFactsOf({ group, listKind }: Definition, { name }: Version): KindFacts {
  return { apiVersion: `${group}/${name}`, group, version: name, kind: listKind, isList: true };
}
