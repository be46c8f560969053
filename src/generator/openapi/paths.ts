// The REST facts that a document's paths give. Kubernetes marks each operation with its kind and its action, but other
// servers' documents may not. So the verb comes from the path and the method, and a missing kind from the reply's type.
import type { ResourceFacts, Subresource, Verb } from "kubewire/runtime";
import type { Place } from "../../core/input/place.js";
import { apiVersionOf } from "../../core/objects/names.js";
import { groupBy } from "../../core/objects/values.js";
import { kindKeyword, type GroupVersionKind, type OpenApiDocument } from "./document.js";
import { isFromMachinery, typeNameOf } from "./names.js";

/** What a server does with a resource, by its paths or by its discovery. */
export interface RestResource extends Omit<ResourceFacts, "list"> {
  singular?: string;
  shortNames?: readonly string[];
}

export interface PathResource {
  facts: RestResource;
  /** The names of the definitions that its operations return. */
  definition: string | undefined;
  listDefinition: string | undefined;
  /** Whether the document itself says which kind the paths are for. */
  isMarked: boolean;
}

/** Namespace's own paths say `namespaces/{name}`, so they do not count as namespaced. A parameter may have a pattern. */
const resourcePath =
  /^\/(?:api|apis\/(?<group>[^/{]+))\/(?<version>v[^/{]+)\/(?<watch>watch\/)?(?<namespace>namespaces\/\{namespace(?::[^/]*)?\}\/)?(?<plural>[^/{]+)(?:\/(?<name>\{[^/]+\})(?:\/(?<subresource>[^/{]+)(?:\/.+)?)?)?\/?$/;

const collectionVerbs: Record<string, Verb> = { get: "list", post: "create", delete: "deletecollection" };
const objectVerbs: Record<string, Verb> = {
  get: "get",
  post: "create",
  put: "update",
  patch: "patch",
  delete: "delete",
};

interface Route {
  group: string;
  version: string;
  plural: string;
  subresource: string | undefined;
  isNamespaced: boolean;
  verb: Verb;
  operation: Place;
}

function* routesOf({ paths }: OpenApiDocument): Generator<Route> {
  for (const path of Object.keys(paths.fields())) {
    const parts = resourcePath.exec(path)?.groups;
    if (!parts) continue;
    const { group = "", version = "", plural = "", subresource, namespace, name, watch } = parts;
    for (const [method, verb] of Object.entries(
      watch ? { get: "watch" as const } : name ? objectVerbs : collectionVerbs,
    )) {
      const operation = paths.at(path).at(method);
      if (operation.isSet)
        yield { group, version, plural, subresource, isNamespaced: Boolean(namespace), verb, operation };
    }
  }
}

export function readGroupVersionKind(place: Place): GroupVersionKind {
  return {
    group: place.at("group").optionalText() ?? "",
    version: place.at("version").text(),
    kind: place.at("kind").text(),
  };
}

const successOf = ({ operation }: Route): Place => {
  const responses = operation.at("responses");
  return ["200", "201", "202"].map((code) => responses.at(code)).find((each) => each.isSet) ?? responses.at("default");
};

function contentTypesOf(route: Route): string[] {
  const produces = route.operation.at("produces").items();
  return [...produces.map((each) => each.text()), ...Object.keys(successOf(route).at("content").fields())];
}

/** The definition that an operation returns, unless it is a Status or the like. */
function replyOf(document: OpenApiDocument, route: Route | undefined): string | undefined {
  if (!route) return undefined;
  const success = successOf(route);
  const content = success.at("content");
  const mediaType = content.at("application/json").isSet ? "application/json" : "*/*";
  const reference = (document.version === 2 ? success : content.at(mediaType)).at("schema").at("$ref");
  const name = reference.isSet ? document.definitionAt(reference) : undefined;
  return name !== undefined && !isFromMachinery(name) ? name : undefined;
}

const distinct = <T>(items: T[]): T[] => [...new Set(items)].sort();

function markedKind(routes: Route[]): GroupVersionKind | undefined {
  const mark = routes.map(({ operation }) => operation.at(kindKeyword)).find((each) => each.isSet);
  return mark && readGroupVersionKind(mark);
}

function subresourceOf(document: OpenApiDocument, routes: Route[], parent: GroupVersionKind): Subresource {
  const reply = replyOf(document, routes[0]);
  const replyKind = reply && typeNameOf(reply);
  const { group, version, kind } =
    markedKind(routes) ??
    (replyKind === "Scale"
      ? { group: "autoscaling", version: "v1", kind: "Scale" }
      : { ...parent, kind: replyKind ?? parent.kind });
  return { apiVersion: apiVersionOf(group, version), kind, verbs: distinct(routes.map(({ verb }) => verb)) };
}

/** `listsWatches` says whether the resource's group has `/watch/` paths at all. A CRD's has none. */
function resourceOf(document: OpenApiDocument, routes: Route[], listsWatches: boolean): PathResource | undefined {
  const own = routes.filter((route) => !route.subresource);
  const replyTo = (verb: Verb): string | undefined =>
    replyOf(
      document,
      own.find((route) => route.verb === verb),
    );
  const listDefinition = replyTo("list");
  const item = listDefinition && document.schemaOf(listDefinition).properties?.["items"]?.items;
  const definition = replyTo("get") ?? (item ? (item.$ref ?? item.allOf?.[0]?.$ref) : replyTo("create"));
  const { group, version, plural } = routes[0]!;
  const marked = markedKind(own);
  const kind = marked?.kind ?? (definition && typeNameOf(definition));
  if (!kind) return undefined;

  const isNamespaced = routes.some((route) => route.isNamespaced);
  // Only a resource that is stored can be watched.
  const impliesWatch = !listsWatches && own.some(({ verb }) => /^(update|patch|delete)$/.test(verb));
  const verbsOf = (some: Route[]): Verb[] =>
    distinct(some.flatMap(({ verb }): Verb[] => (verb === "list" && impliesWatch ? [verb, "watch"] : [verb])));
  const subresources = groupBy(
    routes.filter((route) => route.subresource),
    (route) => route.subresource!,
  );
  const contentTypes = distinct(own.flatMap(contentTypesOf)).filter((type) => !/;stream=|-seq$|\*/.test(type));
  const facts: RestResource = {
    apiVersion: apiVersionOf(group, version),
    group,
    version,
    kind,
    plural,
    scope: isNamespaced ? "Namespaced" : "Cluster",
    verbs: verbsOf(own),
    allNamespacesVerbs: isNamespaced ? verbsOf(own.filter((route) => !route.isNamespaced)) : [],
    contentTypes: contentTypes.length > 0 ? contentTypes : ["application/json"],
    subresources: Object.fromEntries(
      subresources.map(([name, its]) => [name, subresourceOf(document, its, { group, version, kind })]),
    ),
  };
  return { facts, definition, listDefinition, isMarked: marked !== undefined };
}

/** The resources in a document's paths, of the groups that `isWanted`. Warns of paths that no kind goes with. */
export function resourcesOf(document: OpenApiDocument, isWanted: (group: string) => boolean): PathResource[] {
  const routes = [...routesOf(document)].filter(({ group }) => isWanted(group));
  return groupBy(routes, ({ group, version }) => apiVersionOf(group, version)).flatMap(([apiVersion, its]) => {
    const listsWatches = its.some(({ verb }) => verb === "watch");
    const byPlural = groupBy(its, ({ plural }) => plural);
    const resources = byPlural.map(([, ofPlural]) => resourceOf(document, ofPlural, listsWatches));
    const left = byPlural.filter((_, index) => !resources[index]).map(([plural]) => plural);
    if (left.length > 0) document.warnings.add(`${apiVersion} has paths that return no kind: ${left.join(", ")}`);
    return resources.filter((resource) => resource !== undefined);
  });
}
