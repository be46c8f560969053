import type { CustomResourceDefinitionVersion } from "kubewire/apiextensions/v1";
import { floatsAt, jsonKind, KubewireError, parseJson, stringifyJson, type Fields } from "kubewire/runtime";
import { Position } from "../core/input/errors.js";
import { readDefinitions } from "../definitions/read-crds.js";
import { factsOf, listFactsOf, namingFactsOf } from "../definitions/facts.js";
import type { Schema } from "../definitions/schema.js";
import { shapeDifference } from "../definitions/shape.js";
import { allowingFractions } from "./built-in.js";
import { floatPathsIn } from "./floats.js";
import { checkVersion } from "./installable.js";
import { isOptional, structuralOf } from "./libraries/index.js";
import { markers } from "./markers.js";
import type { CrdOptions, DefinedCrd, VersionOptions } from "./types.js";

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
    schema: { openAPIV3Schema: allowingFractions(root) as object },
    subresources: (status || scale) && { status: status && {}, scale },
    additionalPrinterColumns: options.printerColumns?.slice(),
    selectableFields: options.selectableFields?.map((jsonPath) => ({ jsonPath })),
  };
}

/** Without a webhook, the server converts by changing `apiVersion`, and then drops the fields that do not fit. */
function refuseIfLossy([first, ...others]: CustomResourceDefinitionVersion[]): void {
  const schemaOf = (version: CustomResourceDefinitionVersion): Schema => version.schema!.openAPIV3Schema as Schema;
  for (const other of others) {
    const difference = shapeDifference(schemaOf(first!), schemaOf(other), "");
    if (difference) {
      throw new KubewireError(
        `${first!.name} and ${other.name} differ in ${difference}, so objects would lose data between them; set conversion to "Webhook" or to the address of a conversion webhook, or to "None" if this is meant`,
      );
    }
  }
}

function manifestOf(options: CrdOptions): Fields {
  const { group, kind, plural, singular, shortNames, categories, scope, versions, conversion } = options;
  const names = Object.keys(versions ?? {});
  const { storage = names.length === 1 ? names[0]! : "" } = options;
  if (!names.includes(storage))
    throw new KubewireError(`storage must name the version that the server stores: one of ${names.join(", ")}`);
  const defined = names.map((name) => versionOf(name, versions[name]!, name === storage));
  if (!conversion) refuseIfLossy(defined);
  else if (conversion !== "None" && conversion !== "Webhook" && typeof conversion !== "object")
    throw new KubewireError('conversion must be { service, caBundle }, { url, caBundle }, "Webhook" or "None"');
  // The server refuses a webhook with no address, so a CRD that did not go through `manager.manifests` loses no data.
  const webhook = { clientConfig: conversion === "Webhook" ? undefined : conversion, conversionReviewVersions: ["v1"] };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}`, ...options.metadata },
    spec: {
      group,
      scope,
      names: { kind, plural, singular, shortNames, categories },
      conversion: conversion === "None" ? { strategy: "None" } : conversion && { strategy: "Webhook", webhook },
      versions: defined,
    },
  };
}

/**
 * Gives a CRD to install and a kind for each of its versions, from schemas of zod or a like library. Throws a
 * `KubewireError` that names the field, if no CRD can mean the same as the schema.
 */
export function defineCrd<const O extends CrdOptions>(options: O): DefinedCrd<O> {
  // Through JSON, so that it holds no `undefined` and shares nothing.
  const crd = parseJson(stringifyJson(manifestOf(options))) as DefinedCrd<O>["crd"];
  // A version that is no longer served still needs a kind, for its converters.
  const spec = { ...crd.spec, versions: crd.spec.versions.map((version) => ({ ...version, served: true })) };
  const definition = readDefinitions([
    { value: { ...crd, spec }, locate: () => new Position(`the CRD ${crd.metadata.name}`) },
  ])[0]!;
  for (const { name, schema } of definition.versions) checkVersion(schema, name);
  const kinds = definition.versions.map((version) => {
    const facts = { ...factsOf(definition, version), ...namingFactsOf(definition, version) };
    const floats = floatPathsIn(version.schema);
    const list = jsonKind(listFactsOf(definition, version), floatsAt({ items: floats }));
    return [version.name, jsonKind({ ...facts, list }, floatsAt(floats))];
  });
  return { crd, versions: Object.fromEntries(kinds) };
}
