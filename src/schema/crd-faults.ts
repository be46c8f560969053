// Why the server would not install a CRD whose schemas are structural: a rule or a default that is wrong.
import { exactValue, formatPath, KubewireError, toExact, type Fields, type Key } from "kubewire/runtime";
import { Place } from "../core/input/place.js";
import { minorOf } from "../core/objects/names.js";
import type { Located } from "../core/objects/values.js";
import { readSchema } from "../definitions/read-schema.js";
import type { Schema } from "../definitions/schema.js";
import { checkStructural } from "../definitions/structural.js";
import { ruleFaults, type RuleSite } from "./cel/rule-faults.js";
import { checkRules } from "./cel/rules.js";
import { describedMinor } from "./cel/signatures.js";
import { escapeName, typeOfSchema } from "./cel/types.js";
import { Findings, type Issue } from "./findings.js";
import { formatsIgnoredBy, withoutFormats } from "./formats/releases.js";
import { SchemaNode } from "./validate/node.js";
import { Change } from "./validate/update.js";
import { Walk } from "./validate/walk.js";

/** A fault in a schema. Its `path` starts at `openAPIV3Schema`, as in `properties.spec.default`. */
export interface CrdFault extends Located {
  /** Reads on from the path, as in `does not compile: there is no field typo`. */
  message: string;
  /** A rule names a function or a variable that no release we know of has. A newer server might have it. */
  isUndeclared?: true;
}

interface Site extends RuleSite {
  keys: Key[];
  /** The server does not check defaults below `additionalProperties`. */
  checksDefault: boolean;
  /** In a resource's `metadata`, a default may hold fields that the schema does not name. */
  isInMetadata: boolean;
}

const faultAt = (keys: Key[], message: string): CrdFault => ({ path: formatPath(keys), keys, message });

/** Mirrors `ValidateDefaults` in apiextensions-apiserver. A default must be valid without the defaults below it. */
function issuesOfDefault({ schema, isInMetadata }: Site): Issue[] {
  const node = new SchemaNode(schema);
  const findings = new Findings(() => true);
  const value = toExact(exactValue(schema, "default"));
  new Walk({ prunes: !isInMetadata, defaults: false, checks: true }, findings).visit(value, node);
  findings.excuse(({ code, keys }) => code === "duplicate" || (code === "unknown-field" && keys.includes("metadata")));
  // The default must pass the rules both in a new object and in an update that leaves it alone.
  if (findings.issues.length === 0) checkRules(value, node, findings);
  if (findings.issues.length === 0) checkRules(value, node, findings, new Change(value, value, node));
  return findings.issues;
}

function* sitesBelow(site: Site): Generator<Site> {
  const { schema, self, keys } = site;
  const { items, additionalProperties, properties = {} } = schema;
  if (items) {
    const hasOldValue = site.hasOldValue && schema["x-kubernetes-list-type"] === "map";
    yield { ...site, schema: items, self: self?.params[0], keys: [...keys, "items"], hasOldValue };
  }
  if (typeof additionalProperties === "object") {
    const below = [...keys, "additionalProperties"];
    yield { ...site, schema: additionalProperties, self: self?.params[1], keys: below, checksDefault: false };
  }
  for (const [name, property] of Object.entries(properties)) {
    const isInMetadata = schema["x-kubernetes-embedded-resource"] ? name === "metadata" : site.isInMetadata;
    const fieldType = self?.fields?.().get(escapeName(name));
    yield { ...site, schema: property, self: fieldType, keys: [...keys, "properties", name], isInMetadata };
  }
}

function allSites(site: Site, found: Site[] = []): Site[] {
  found.push(site);
  // A type comes from the nearest rule above, since that decides what an embedded resource's metadata shows.
  if (site.schema["x-kubernetes-validations"]) site.self ??= typeOfSchema(site.schema);
  for (const below of sitesBelow(site)) allSites(below, found);
  return found;
}

/**
 * Why the server would not install a CRD version with this `openAPIV3Schema`, which must be structural. It finds CEL
 * rules that do not compile, and defaults that break their schema. It does not estimate the cost of rules.
 */
export function crdFaults(root: Schema): CrdFault[] {
  const schema: Schema = { ...root, "x-kubernetes-embedded-resource": true };
  const top = { schema, self: undefined, keys: [], hasOldValue: true, checksDefault: true, isInMetadata: false };
  const sites = allSites(top);
  const inRules = sites.flatMap((site) =>
    (site.schema["x-kubernetes-validations"] ?? []).flatMap((rule, index) =>
      Array.from(ruleFaults(rule, site), ([key, message, isUndeclared]) => ({
        ...faultAt([...site.keys, "x-kubernetes-validations", index, key], message),
        ...(isUndeclared && { isUndeclared }),
      })),
    ),
  );
  // Defaults are judged by the rules, so a wrong rule would be reported again.
  if (inRules.length > 0) return inRules;
  return sites
    .filter((site) => site.checksDefault && site.schema.default != null)
    .flatMap((site) =>
      issuesOfDefault(site).map(({ keys, message }) => faultAt([...site.keys, "default", ...keys], message)),
    );
}

/** Undefined for a schema that is malformed or not structural. Reading the CRD reports that. */
function structuralSchemaOf(value: unknown): Schema | undefined {
  const place = new Place(value, (_, problem) => {
    throw new KubewireError(problem);
  });
  try {
    const schema = readSchema(place);
    checkStructural(schema, place);
    return schema;
  } catch (error) {
    if (error instanceof KubewireError) return undefined;
    throw error;
  }
}

/** Adds the `crdFaults` of each version of a CustomResourceDefinition whose fields have the right types. */
export function checkCrd(crd: Fields, findings: Findings, release: string | undefined): void {
  const { spec } = crd as { spec?: { versions?: ({ schema?: { openAPIV3Schema?: unknown } } | null)[] } };
  const isNewerServer = release !== undefined && minorOf(release) > describedMinor;
  const reported = new Set(findings.issues.map(({ path }) => path));
  spec?.versions?.forEach((version, index) => {
    const schema = structuralSchemaOf(version?.schema?.openAPIV3Schema);
    if (!schema) return;
    const faults = crdFaults(release === undefined ? schema : withoutFormats(schema, formatsIgnoredBy(release)));
    for (const { keys, message, isUndeclared } of faults) {
      const steps = ["spec", "versions", index, "schema", "openAPIV3Schema", ...keys];
      if (isUndeclared && isNewerServer)
        findings.warn("invalid", `${message} in Kubernetes 1.${describedMinor}`, ...steps);
      else if (!reported.has(formatPath(steps))) findings.add("invalid", message, ...steps);
    }
  });
}
