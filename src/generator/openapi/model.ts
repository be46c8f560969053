import { KubewireError } from "kubewire/runtime";
import { schemas } from "kubewire/schemas";
import type { Manifest } from "../../core/input/manifests.js";
import { apiVersionOf, splitApiVersion } from "../../core/objects/names.js";
import { groupBy } from "../../core/objects/values.js";
import { catalogOf } from "../../definitions/catalog.js";
import { GeneratorError } from "../error.js";
import type { Model, Module } from "../model/types.js";
import { kindKeyword, OpenApiDocument } from "./document.js";
import { findKinds, type FoundKind } from "./kinds.js";
import { moduleOf } from "./module.js";
import type { RestResource } from "./paths.js";

let builtInGroups: Set<string> | undefined;

function isBuiltInGroup(group: string): boolean {
  builtInGroups ??= new Set(Object.keys(catalogOf(schemas).kinds).map((label) => splitApiVersion(label).group));
  return builtInGroups.has(group);
}

/** Whether a name in `--groups` stands for a group, or for one version of it. The core group is called `core`. */
const isNamed = (name: string, group: string, version?: string): boolean =>
  version === undefined
    ? name.split("/")[0] === (group || "core")
    : [group || "core", `${group || "core"}/${version}`].includes(name);

/** Picks the groups in `--groups`, or else all that are not built in. */
export const groupFilter =
  (names: string[] | undefined) =>
  (group: string, version?: string): boolean =>
    names ? names.some((name) => isNamed(name, group, version)) : !isBuiltInGroup(group);

const modulesOf = (document: OpenApiDocument, kinds: FoundKind[]): Module[] =>
  groupBy(kinds, ({ group, version }) => apiVersionOf(group, version)).map(([, its]) => moduleOf(document, its));

const firstMissing = (names: string[] | undefined, kinds: FoundKind[]): string | undefined =>
  names?.find((name) => !kinds.some(({ group, version }) => isNamed(name, group, version)));

export interface DocumentOptions {
  /** Only these groups. */
  groups?: string[] | undefined;
  /** A cluster's discovery, which overrides the document's paths. */
  served?: RestResource[] | undefined;
}

function warnOfMissingPaths({ warnings }: OpenApiDocument, kinds: FoundKind[], hasCluster: boolean): void {
  const pathless = groupBy(kinds, ({ group, version }) => apiVersionOf(group, version))
    .filter(([, its]) => its.every(({ resource }) => !resource))
    .map(([apiVersion]) => apiVersion);
  if (pathless.length === 0) return;
  warnings.add(
    `there are no paths for ${pathless.join(", ")}, so their kinds have types and JSON codecs, but the client cannot ` +
      `use them; ${hasCluster ? "the cluster does not serve them either" : "add --from-cluster with a cluster that serves them"}`,
  );
}

/** The model of an OpenAPI 2 or 3 document. */
export function documentModel(manifest: Manifest, { groups, served }: DocumentOptions = {}): Model {
  const document = new OpenApiDocument(manifest);
  const search = { served, groups: groups && [...new Set(groups.map((name) => name.split("/")[0]!))] };
  let kinds = findKinds(document, { ...search, isWanted: groupFilter(groups) });
  // Whoever names a document that has only built-in groups wants those.
  if (kinds.length === 0 && !groups) kinds = findKinds(document, { ...search, isWanted: () => true });
  const missing = firstMissing(groups, kinds);
  if (missing !== undefined)
    throw new GeneratorError(`${document.name} has no kind in the group ${JSON.stringify(missing)}`);
  if (kinds.length === 0) {
    throw new GeneratorError(
      `found no kind in ${document.name}: it has neither ${kindKeyword} nor paths such as /apis/GROUP/VERSION/PLURAL. ` +
        `Name its groups with --groups, ${served ? "" : "add --from-cluster, "}or generate from the API's Go module`,
    );
  }
  warnOfMissingPaths(document, kinds, served !== undefined);
  const modules = modulesOf(document, kinds);
  return { command: "api", source: "an OpenAPI document", modules, warnings: [...document.warnings] };
}

/** What a cluster said about one version of a group: its OpenAPI document, or why there is none. */
export interface PublishedVersion {
  group: string;
  version: string;
  document: Manifest | KubewireError;
}

/** The model of a cluster's groups. A group that fails is left out with a warning, unless `groups` names it. */
export function clusterModel(published: PublishedVersion[], { groups, served }: DocumentOptions): Model {
  const [modules, kinds]: [Module[], FoundKind[]] = [[], []];
  const [warnings, unavailable] = [new Set<string>(), [] as string[]];
  for (const { group, version, document: manifest } of published) {
    try {
      if (manifest instanceof KubewireError) throw manifest;
      const document = new OpenApiDocument(manifest);
      const isWanted = (other: string, otherVersion = version): boolean => other === group && otherVersion === version;
      const found = findKinds(document, { isWanted, served, trustsDiscovery: true });
      modules.push(...modulesOf(document, found));
      kinds.push(...found);
      for (const warning of document.warnings) warnings.add(warning);
    } catch (error) {
      if (!(error instanceof KubewireError)) throw error;
      const problem = `cannot read ${apiVersionOf(group, version)}: ${error.message}`;
      if (groups) throw new GeneratorError(problem);
      warnings.add(problem);
      unavailable.push(`${group}/${version}`);
    }
  }
  const missing = firstMissing(groups, kinds);
  if (missing !== undefined)
    throw new GeneratorError(`the cluster serves no kind in the group ${JSON.stringify(missing)}`);
  if (kinds.length === 0)
    throw new GeneratorError(["found no kind in the cluster, apart from built-in ones", ...warnings].join("\n  "));
  return { command: "api", source: "a cluster's OpenAPI and discovery", modules, unavailable, warnings: [...warnings] };
}
