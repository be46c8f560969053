// Kinds that `kubewire api` has generated from Go types. Their server reads JSON as Kubernetes does.
import type { Fields, KindFacts } from "kubewire/runtime";
import { schemas } from "kubewire/schemas";
import { catalogOf, type CatalogText } from "../../definitions/catalog.js";
import type { Findings } from "../findings.js";
import { pathSegment } from "../metadata/names.js";
import { SchemaNode } from "../validate/node.js";
import { allSteps, Walk } from "../validate/walk.js";
import { asResource, schemaBuilder } from "./schemas.js";

/** A kind that carries the schemas of its module. */
export interface CatalogFacts extends Pick<KindFacts, "apiVersion" | "kind"> {
  readonly catalog: CatalogText;
}

const roots = new WeakMap<CatalogFacts, SchemaNode>();

function buildRoot({ apiVersion, kind, catalog }: CatalogFacts): SchemaNode {
  const { $ref, scope } = catalogOf(catalog).kinds[`${apiVersion} ${kind}`]!;
  // Another server need not hold a PodSpec to Kubernetes' rules, so in a built-in type only the types are checked.
  const builtIn = schemaBuilder(catalogOf(schemas));
  const schema = schemaBuilder(catalogOf(catalog), (name) => builtIn(name, "types"))($ref, "all");
  // Each server has its own rule for names, such as `sha256:…` for an image. All of them must fit in a URL.
  return new SchemaNode(scope ? asResource(schema, pathSegment) : schema);
}

/** Adds what the kind's Go types and their markers say is wrong with an object. */
export function judgeByCatalog(kind: CatalogFacts, object: Fields, findings: Findings): void {
  if (!roots.has(kind)) roots.set(kind, buildRoot(kind));
  const { scope } = catalogOf(kind.catalog).kinds[`${kind.apiVersion} ${kind.kind}`]!;
  new Walk(allSteps, findings, scope).visit(object, roots.get(kind)!);
}
