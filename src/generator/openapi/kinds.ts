// Finds a document's kinds. Up to three things say what they are: the definitions' marks, the paths, and discovery.
import { apiVersionOf, isDnsSubdomain, isKindName, isLetterLabel } from "../../core/objects/names.js";
import { withMostVerbs } from "../../core/objects/resources.js";
import { groupBy } from "../../core/objects/values.js";
import { GeneratorError } from "../error.js";
import { kindKeyword, type GroupVersionKind, type OpenApiDocument } from "./document.js";
import { isBuiltInName, isFromMachinery, packageOf, typeNameOf } from "./names.js";
import { readGroupVersionKind, resourcesOf, type PathResource, type RestResource } from "./paths.js";

export interface FoundKind extends GroupVersionKind {
  /** The name of its definition; undefined if the document has none. */
  definition: string | undefined;
  /** Undefined for a kind that has no paths. */
  resource?: RestResource | undefined;
  /** The kind that its list operation returns. */
  listKind?: string | undefined;
}

export interface KindSearch {
  isWanted(group: string, version?: string): boolean;
  /** A cluster's discovery, which overrides the paths. */
  served?: RestResource[] | undefined;
  /** Whether a served resource is a kind even where the document does not describe it. */
  trustsDiscovery?: boolean;
  /** Groups that definitions may belong to, where neither marks nor paths say so. */
  groups?: string[] | undefined;
}

export const labelOf = ({ group, version, kind }: GroupVersionKind): string =>
  `${apiVersionOf(group, version)} ${kind}`;

function markedKinds(document: OpenApiDocument): FoundKind[] {
  return document.definitionNames
    .filter((name) => !isFromMachinery(name))
    .flatMap((definition) => {
      const mark = document.placeOf(definition).at(kindKeyword);
      const marks = Array.isArray(mark.value) ? mark.items() : mark.isSet ? [mark] : [];
      return marks.map((each) => ({ ...readGroupVersionKind(each), definition }));
    });
}

/**
 * For a document with neither marks nor paths. The definitions that have an object's fields belong to
 * `route.openshift.io` if their Go package is `…/route/v1`, and the group is named or serves one of them.
 */
function unmarkedKinds(document: OpenApiDocument, { groups, served = [] }: KindSearch): FoundKind[] {
  const hasObjectFields = (name: string): boolean =>
    ["apiVersion", "kind", "metadata"].every((key) => document.placeOf(name).at("properties").at(key).isSet);
  const definitions = document.definitionNames.filter((name) => !isBuiltInName(name) && hasObjectFields(name));
  const unplaced: string[] = [];
  const found = groupBy(definitions, (name) => packageOf(name).join(".")).flatMap(([goPackage, names]) => {
    const [folder, version = ""] = packageOf(names[0]!).slice(-2);
    const kinds = names.map(typeNameOf);
    const serving = served.filter((each) => each.version === version && kinds.includes(each.kind));
    const candidates = groups ?? serving.map(({ group }) => group);
    const [group, rival] = new Set(candidates.filter((each) => each.split(".")[0] === folder));
    if (group && !rival)
      return names.map((definition) => ({ group, version, kind: typeNameOf(definition), definition }));
    if (rival || !groups) unplaced.push(goPackage);
    return [];
  });
  if (unplaced.length > 0)
    document.warnings.add(
      `the kinds of these Go packages are left out, since their group is not known: ${unplaced.join(", ")}`,
    );
  return found;
}

/** One resource for each kind, with a warning for each of the others. */
function onePerKind<T>(resources: T[], factsOf: (resource: T) => RestResource, warnings: Set<string>): T[] {
  return groupBy(resources, (each) => labelOf(factsOf(each))).map(([label, its]) => {
    const all = its.map(factsOf);
    const chosen = withMostVerbs(all)[0]!;
    for (const other of all.filter((each) => each !== chosen))
      warnings.add(`${label} is bound to ${chosen.plural}, and not to ${other.plural}, which also takes it`);
    return its[all.indexOf(chosen)]!;
  });
}

/** These become file names and parts of URLs. */
function checkNames(document: OpenApiDocument, { group, version, kind, resource }: FoundKind): void {
  const names: [what: string, text: string, isValid: boolean][] = [
    ["group", group, group === "" || isDnsSubdomain(group)],
    ["version", version, isLetterLabel(version)],
    ["kind", kind, isKindName(kind)],
    ...[resource?.plural ?? [], Object.keys(resource?.subresources ?? {})]
      .flat()
      .map((name): [string, string, boolean] => ["resource", name, /^\w[\w.-]*$/.test(name)]),
  ];
  const [what, text] = names.find(([, , isValid]) => !isValid) ?? [];
  if (what)
    throw new GeneratorError(`${document.name}: ${JSON.stringify(text!.slice(0, 80))} cannot be the name of a ${what}`);
}

function warnOfUnmarked(document: OpenApiDocument, resources: PathResource[]): void {
  const groups = new Set(resources.filter(({ isMarked }) => !isMarked).map(({ facts }) => facts.group));
  if (groups.size === 0) return;
  document.warnings.add(
    `the paths of ${[...groups].join(", ")} lack ${kindKeyword}, so Kubernetes did not generate them, and their ` +
      "plurals and scopes may not be the server's; add --from-cluster to take them from discovery",
  );
}

/** The kinds of the wanted groups, list kinds included, in the order of their labels. */
export function findKinds(document: OpenApiDocument, search: KindSearch): FoundKind[] {
  const { isWanted, served, trustsDiscovery } = search;
  const { warnings } = document;
  const isKept = ({ group, version }: GroupVersionKind): boolean => isWanted(group, version);
  const kinds = new Map<string, FoundKind>();
  /** The first definition that is found for a kind counts. */
  function add({ group, version, kind }: GroupVersionKind, definition: string | undefined): FoundKind {
    const label = labelOf({ group, version, kind });
    const found = kinds.get(label) ?? kinds.set(label, { group, version, kind, definition }).get(label)!;
    found.definition ??= definition;
    return found;
  }

  const fromPaths = resourcesOf(document, isWanted).filter(({ facts }) => isKept(facts));
  const marked = markedKinds(document);
  for (const { facts, definition, listDefinition } of onePerKind(fromPaths, (each) => each.facts, warnings)) {
    const markOf = (label: string): string | undefined => marked.find((each) => labelOf(each) === label)?.definition;
    const found = add(facts, markOf(labelOf(facts)) ?? definition);
    found.resource = facts;
    const marks = marked.filter((each) => each.definition === found.definition);
    if (marks.length > 0 && !marks.some(({ kind }) => kind === facts.kind))
      document
        .placeOf(found.definition!)
        .at(kindKeyword)
        .fail(`says ${marks[0]!.kind}, but its paths say ${JSON.stringify(facts.kind.slice(0, 80))}`);
    if (listDefinition === undefined) continue;
    found.listKind = marked.find((each) => each.definition === listDefinition)?.kind ?? typeNameOf(listDefinition);
    add({ ...facts, kind: found.listKind }, listDefinition);
  }
  const isSilent = marked.length === 0 && fromPaths.length === 0;
  for (const each of (isSilent ? unmarkedKinds(document, search) : marked).filter(isKept)) add(each, each.definition);

  const discovered = (served ?? []).filter((each) => isKept(each) && (trustsDiscovery || kinds.has(labelOf(each))));
  for (const facts of onePerKind(discovered, (each) => each, warnings)) {
    const found = add(facts, undefined);
    // Discovery does not say which encodings a resource has.
    found.resource = { ...facts, contentTypes: found.resource?.contentTypes ?? facts.contentTypes };
  }
  if (!served) warnOfUnmarked(document, fromPaths);
  const unserved = [...kinds].flatMap(([label, { resource }]) =>
    served && resource && !discovered.some((each) => labelOf(each) === label) ? label : [],
  );
  if (unserved.length > 0)
    warnings.add(
      `the cluster does not serve these kinds, so their REST facts come from their paths: ${unserved.join(", ")}`,
    );
  for (const found of kinds.values()) checkNames(document, found);
  return [...kinds].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, found]) => found);
}
