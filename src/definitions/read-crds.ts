import type { CustomResourceColumnDefinition, CustomResourceConversion } from "kubewire/apiextensions/v1";
import { isRecord, KubewireError, type Scope } from "kubewire/runtime";
import { placeOf, type Manifest } from "../core/input/manifests.js";
import { isDnsSubdomain, isKindName, isLetterLabel } from "../core/objects/names.js";
import type { Place } from "../core/input/place.js";
import { groupBy, withSortedKeys } from "../core/objects/values.js";
import { readSchema } from "./read-schema.js";
import type { ScalePaths, Schema } from "./schema.js";
import { checkStructural } from "./structural.js";

/** A served version of a CRD. */
export interface Version {
  name: string;
  schema: Schema;
  hasStatus: boolean;
  scalePaths: ScalePaths | undefined;
  /** Set if the version is deprecated; may be empty. */
  deprecation: string | undefined;
  printerColumns: CustomResourceColumnDefinition[];
  /** Paths such as `.spec.colour`. */
  selectableFields: string[];
}

/** A CRD, with the server's defaults filled in. */
export interface Definition {
  group: string;
  kind: string;
  listKind: string;
  plural: string;
  singular: string;
  shortNames: string[];
  categories: string[];
  scope: Scope;
  storageVersion: string;
  conversion: CustomResourceConversion;
  versions: Version[];
}

const labelAt = (place: Place): string =>
  place.name(isLetterLabel, 'at most 63 lower-case letters, digits and "-", starting with a letter');

const kindAt = (place: Place): string =>
  place.name(isKindName, "at most 63 letters and digits, starting with a letter");

function readScalePaths(scale: Place): ScalePaths {
  return {
    specReplicasPath: scale.at("specReplicasPath").text(),
    statusReplicasPath: scale.at("statusReplicasPath").text(),
    ...scale.texts("labelSelectorPath"),
  };
}

function readVersion(version: Place): Version {
  const root = version.at("schema").at("openAPIV3Schema");
  if (!root.isSet) root.fail("is required");
  const schema = readSchema(root);
  checkStructural(schema, root);
  const scale = version.at("subresources").at("scale");
  const itemsAt = (key: string): Place[] => version.at(key).items();
  return {
    name: labelAt(version.at("name")),
    schema,
    hasStatus: version.at("subresources").at("status").isSet,
    scalePaths: scale.isSet ? readScalePaths(scale) : undefined,
    deprecation: version.at("deprecated").flag() ? (version.at("deprecationWarning").optionalText() ?? "") : undefined,
    printerColumns: itemsAt("additionalPrinterColumns").map(
      (column) => withSortedKeys(column.fields()) as CustomResourceColumnDefinition,
    ),
    selectableFields: itemsAt("selectableFields").map((field) => field.at("jsonPath").text()),
  };
}

function readVersions(list: Place): Pick<Definition, "storageVersion" | "versions"> {
  const all = list.items();
  const names = new Set<string>();
  for (const version of all) {
    const name = labelAt(version.at("name"));
    if (names.has(name)) version.at("name").fail(`there is already a version ${name}`);
    names.add(name);
  }
  const stored = all.filter((version) => version.at("storage").flag());
  if (stored.length !== 1) list.fail("exactly one version must have storage: true");
  const versions = all.filter((version) => version.at("served").flag()).map(readVersion);
  return {
    storageVersion: stored[0]!.at("name").text(),
    versions: versions.sort((a, b) => (a.name < b.name ? -1 : 1)),
  };
}

function readDefinition(crd: Place): Definition {
  if (crd.at("apiVersion").value === "apiextensions.k8s.io/v1beta1") {
    crd.at("apiVersion").fail("v1beta1 CRDs were removed in Kubernetes 1.22; convert it to apiextensions.k8s.io/v1");
  }
  crd.at("apiVersion").oneOf("apiextensions.k8s.io/v1");
  const spec = crd.at("spec");
  const names = spec.at("names");
  if (spec.at("preserveUnknownFields").flag()) {
    spec.at("preserveUnknownFields").fail("cannot be true; use x-kubernetes-preserve-unknown-fields in the schema");
  }
  const group = spec.at("group").name((text) => isDnsSubdomain(text) && text.includes("."), "a domain with a dot");
  const kind = kindAt(names.at("kind"));
  return {
    group,
    kind,
    listKind: names.at("listKind").value ? kindAt(names.at("listKind")) : `${kind}List`,
    plural: labelAt(names.at("plural")),
    singular: names.at("singular").value ? labelAt(names.at("singular")) : kind.toLowerCase(),
    shortNames: names.at("shortNames").items().map(labelAt),
    categories: names.at("categories").items().map(labelAt),
    scope: spec.at("scope").oneOf("Namespaced", "Cluster"),
    conversion: withSortedKeys({ strategy: "None", ...spec.at("conversion").fields() }),
    ...readVersions(spec.at("versions")),
  };
}

/** Another group may have a kind of the same name. */
export const isCrd = (value: unknown): boolean =>
  isRecord(value) &&
  value["kind"] === "CustomResourceDefinition" &&
  !/^(?!apiextensions\.k8s\.io\/)[a-z\d.-]+\//.test(String(value["apiVersion"]));

/** Copies of a CRD may differ in what does not show in bindings: a cluster's has its webhook's address. */
const bindingsOf = (part: Definition | Version): string =>
  JSON.stringify({ ...part, conversion: 0, storageVersion: 0, versions: 0, printerColumns: 0, selectableFields: 0 });

/** Stable before beta before alpha, then by number: `CompareKubeAwareVersionStrings` in apimachinery's pkg/version. */
export function rankOf(version: string): number {
  const [, major, stage, minor = 0] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(version) ?? [];
  return major ? (stage === "alpha" ? 1 : stage ? 2 : 3) * 1e12 + +major * 1e6 + +minor : 0;
}

/** One CRD from two copies with other versions; undefined if they disagree. The later storage version counts. */
function merge(one: Definition, other: Definition): Definition | undefined {
  const byName = groupBy([...one.versions, ...other.versions], ({ name }) => name).map(([, copies]) => copies);
  if ([[one, other], ...byName].some((copies) => new Set(copies.map(bindingsOf)).size > 1)) return undefined;
  const [storageVersion] = [one.storageVersion, other.storageVersion].sort().sort((a, b) => rankOf(b) - rankOf(a));
  return { ...one, storageVersion: storageVersion!, versions: byName.map(([first]) => first!) };
}

/** The CRDs among the manifests, in an order that does not depend on theirs. Copies of one CRD are merged. */
export function readDefinitions(manifests: Manifest[], groups?: string[]): Definition[] {
  const owners = new Map<string, Manifest>();
  const byKind = new Map<string, Definition>();
  for (const manifest of manifests.filter(({ value }) => isCrd(value))) {
    const crd = placeOf(manifest);
    if (groups && !groups.includes(crd.at("spec").at("group").text())) continue;
    const definition = readDefinition(crd);
    const { group, kind, listKind, plural } = definition;
    const [names, earlier] = [crd.at("spec").at("names"), byKind.get(`${group} ${kind}`)];
    const merged = earlier && merge(earlier, definition);
    for (const name of merged ? [] : [kind, listKind, `resource ${plural}`]) {
      const other = owners.get(`${group} ${name}`);
      if (other) names.fail(`${name} in ${group} is defined differently at ${other.locate([])}`);
      owners.set(`${group} ${name}`, manifest);
    }
    byKind.set(`${group} ${kind}`, merged ?? definition);
  }
  const definitions = [...byKind.values()];
  const missing = groups?.find((name) => !definitions.some(({ group }) => group === name));
  if (missing !== undefined) throw new KubewireError(`the input has no CRD in the group ${JSON.stringify(missing)}`);
  return definitions.sort((a, b) => (`${a.group} ${a.kind}` < `${b.group} ${b.kind}` ? -1 : 1));
}
