import type { CustomResourceDefinitionVersion } from "kubewire/apiextensions/v1";
import { isRecord, jsonKind, KubewireError, parseJson, stringifyJson, type Fields } from "kubewire/runtime";
import { Position } from "../core/input/errors.js";
import { readDefinitions } from "../definitions/read-crds.js";
import { factsOf, listFactsOf, namingFactsOf } from "../definitions/facts.js";
import type { Schema } from "../definitions/schema.js";
import { markers } from "./markers.js";
import { toStructural } from "./structural.js";
import type { CrdOptions, DefinedCrd, StandardJsonSchema, VersionOptions } from "./types.js";

function structuralOf(schema: StandardJsonSchema, path: string): Schema {
  const convert = schema?.["~standard"]?.jsonSchema?.input;
  if (!convert)
    throw new KubewireError(
      `${path}: expected a schema of a library that implements Standard JSON Schema, such as zod 4.2 or later`,
    );
  let json: Fields;
  try {
    json = convert({ target: "draft-2020-12" });
  } catch (cause) {
    throw new KubewireError(
      `${path}: ${(cause as Error).message}; use only types that JSON has, such as a string for a date`,
      { cause },
    );
  }
  return toStructural(json, path);
}

/** JSON Schema does not say whether the whole value may be absent, but the library's own check does. */
function isOptional(schema: StandardJsonSchema): boolean {
  const result = schema["~standard"].validate?.(undefined);
  return isRecord(result) && !result["issues"];
}

function versionOf(name: string, options: VersionOptions, isStorage: boolean): CustomResourceDefinitionVersion {
  const { spec, status, description, rules, scale, deprecated, served = true } = options;
  const root: Schema = {
    type: "object",
    description,
    properties: {
      apiVersion: { type: "string" },
      kind: { type: "string" },
      metadata: { type: "object" },
      spec: structuralOf(spec, `${name}.spec`),
      ...(status && { status: structuralOf(status, `${name}.status`) }),
    },
    ...(!isOptional(spec) && { required: ["spec"] }),
    ...markers({ rules }),
  };
  return {
    name,
    served,
    storage: isStorage,
    ...(deprecated && { deprecated: true, deprecationWarning: deprecated === true ? undefined : deprecated }),
    schema: { openAPIV3Schema: root as object },
    subresources: (status || scale) && { status: status && {}, scale },
    additionalPrinterColumns: options.printerColumns?.slice(),
    selectableFields: options.selectableFields?.map((jsonPath) => ({ jsonPath })),
  };
}

function manifestOf(options: CrdOptions): Fields {
  const { group, kind, plural, singular, shortNames, categories, scope, versions, conversion } = options;
  const names = Object.keys(versions ?? {});
  const { storage = names.length === 1 ? names[0]! : "" } = options;
  if (!names.includes(storage))
    throw new KubewireError(`storage must name the version that the server stores: one of ${names.join(", ")}`);
  const webhook = { clientConfig: conversion, conversionReviewVersions: ["v1"] };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}`, ...options.metadata },
    spec: {
      group,
      scope,
      names: { kind, plural, singular, shortNames, categories },
      conversion: conversion && { strategy: "Webhook", webhook },
      versions: names.map((name) => versionOf(name, versions[name]!, name === storage)),
    },
  };
}

/**
 * Gives a CRD to install and a kind for each of its versions, from schemas of zod or a like library. Throws a
 * `KubewireError` that names the field, for a schema that Kubernetes has no form for.
 */
export function defineCrd<const O extends CrdOptions>(options: O): DefinedCrd<O> {
  // Through JSON, so that it holds no `undefined` and shares nothing.
  const crd = parseJson(stringifyJson(manifestOf(options))) as DefinedCrd<O>["crd"];
  // A version that is no longer served still needs a kind, for its converters.
  const spec = { ...crd.spec, versions: crd.spec.versions.map((version) => ({ ...version, served: true })) };
  const definition = readDefinitions([
    { value: { ...crd, spec }, locate: () => new Position(`the CRD ${crd.metadata.name}`) },
  ])[0]!;
  const kinds = definition.versions.map((version) => {
    const facts = { ...factsOf(definition, version), ...namingFactsOf(definition, version) };
    return [version.name, jsonKind({ ...facts, list: jsonKind(listFactsOf(definition, version)) })];
  });
  return { crd, versions: Object.fromEntries(kinds) };
}
