import type { Verb } from "kubewire/runtime";
import { apiVersionOf } from "../../core/objects/names.js";
import { groupBy } from "../../core/objects/values.js";
import { GeneratorError } from "../error.js";
import type { DefinitionFacts, ResourceRow, SwaggerFacts } from "./facts.js";

interface GroupVersionKind {
  group: string;
  version: string;
  kind: string;
}

interface Operation {
  "x-kubernetes-action"?: string;
  "x-kubernetes-group-version-kind"?: GroupVersionKind;
  produces?: string[];
  responses?: Record<string, { schema?: { $ref?: string } }>;
}

interface Definition {
  "x-kubernetes-group-version-kind"?: GroupVersionKind[];
  required?: string[];
  properties?: Record<string, unknown>;
}

interface Swagger {
  paths: Record<string, Record<string, Operation>>;
  definitions: Record<string, Definition>;
}

const verbOfAction: Record<string, Verb> = {
  get: "get",
  list: "list",
  post: "create",
  put: "update",
  patch: "patch",
  delete: "delete",
  deletecollection: "deletecollection",
  watch: "watch",
  watchlist: "watch",
};

/** Namespace's own paths say `namespaces/{name}`, so they do not count as namespaced. */
const resourcePath =
  /^\/(?:api|apis\/(?<group>[^/]+))\/(?<version>[^/]+)\/(?:watch\/)?(?<namespaced>namespaces\/\{namespace\}\/)?(?<plural>[^/{]+)(?:\/\{name\}(?:\/(?<subresource>[^/]+)(?:\/\{path\})?)?)?$/;

const kindLabel = ({ group, version, kind }: GroupVersionKind): string => `${apiVersionOf(group, version)} ${kind}`;

interface Route {
  group: string;
  version: string;
  plural: string;
  subresource: string | undefined;
  namespaced: boolean;
  verb: Verb;
  kind: GroupVersionKind;
  operation: Operation;
}

function* routesOf(swagger: Swagger): Generator<Route> {
  for (const [path, methods] of Object.entries(swagger.paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      const { "x-kubernetes-group-version-kind": kind, "x-kubernetes-action": action = "" } = operation;
      // Discovery names a connect operation by its method, and has no word for these two.
      if (!kind || method === "head" || method === "options") continue;
      const parts = resourcePath.exec(path)?.groups;
      const verb = verbOfAction[action === "connect" ? method : action];
      if (!parts || !verb) throw new GeneratorError(`swagger.json: cannot account for ${method} ${path} (${action})`);
      const { group = "", version = "", plural = "", subresource, namespaced } = parts;
      yield { group, version, plural, subresource, namespaced: Boolean(namespaced), verb, kind, operation };
    }
  }
}

const distinct = <T>(items: T[]): T[] => [...new Set(items)].sort();
const verbsOf = (routes: Route[]): Verb[] => distinct(routes.map((route) => route.verb));

function onlyKind(name: string, routes: Route[]): GroupVersionKind {
  const labels = distinct(routes.map((route) => kindLabel(route.kind)));
  if (labels.length !== 1)
    throw new GeneratorError(`swagger.json: ${name} has ${labels.length} kinds: ${labels.join(", ")}`);
  return routes[0]!.kind;
}

function resourceRow(swagger: Swagger, name: string, routes: Route[]): ResourceRow {
  const own = routes.filter((route) => !route.subresource);
  const { group, version, kind } = onlyKind(name, own);
  const isNamespaced = routes.some((route) => route.namespaced);
  const listReference = own.find((route) => route.verb === "list")?.operation.responses?.["200"]?.schema?.$ref;
  const listDefinition = listReference && swagger.definitions[listReference.replace("#/definitions/", "")];
  const listKind = listDefinition && listDefinition["x-kubernetes-group-version-kind"]?.[0]?.kind;
  const subresources = groupBy(
    routes.filter((route) => route.subresource),
    (route) => route.subresource!,
  );
  return {
    group,
    version,
    kind,
    ...(listKind && { listKind }),
    plural: routes[0]!.plural,
    scope: isNamespaced ? "Namespaced" : "Cluster",
    verbs: verbsOf(own),
    allNamespacesVerbs: isNamespaced ? verbsOf(own.filter((route) => !route.namespaced)) : [],
    // Each encoding has a stream form, which a watch implies.
    contentTypes: distinct(own.flatMap((route) => route.operation.produces ?? [])).filter(
      (type) => !/;stream=|-seq$/.test(type),
    ),
    subresources: Object.fromEntries(
      subresources.map(([subresource, its]) => {
        const target = onlyKind(`${name}/${subresource}`, its);
        return [
          subresource,
          { apiVersion: apiVersionOf(target.group, target.version), kind: target.kind, verbs: verbsOf(its) },
        ];
      }),
    ),
  };
}

function definitionFacts(definition: Definition): DefinitionFacts {
  const { "x-kubernetes-group-version-kind": kinds, required, properties = {} } = definition;
  return {
    ...(kinds && { kinds: kinds.map(kindLabel) }),
    ...(required && { required: distinct(required) }),
    properties: distinct(Object.keys(properties)),
  };
}

/** Joins `paths` and `definitions` on `x-kubernetes-group-version-kind`. */
export function readSwagger(document: unknown): SwaggerFacts {
  const swagger = document as Swagger;
  const definitions = Object.entries(swagger.definitions).map(([name, its]) => [name, definitionFacts(its)] as const);
  const defined = new Set(definitions.flatMap(([, facts]) => facts.kinds ?? []));
  const byResource = groupBy(routesOf(swagger), (route) => `${route.group} ${route.version} ${route.plural}`);
  const resources = byResource.map(([name, routes]) => resourceRow(swagger, name.trim(), routes));
  const undefinedKind = resources.map(kindLabel).find((label) => !defined.has(label));
  if (undefinedKind) throw new GeneratorError(`swagger.json: ${undefinedKind} has paths but no definition`);
  return { resources, definitions: Object.fromEntries(definitions) };
}
