import type { APIGroupDiscoveryList, APIResourceDiscovery } from "kubewire/apidiscovery/v2";
import { jsonKind, KubewireError, type Subresource, type Verb } from "kubewire/runtime";
import { apiVersionOf } from "../../core/names.js";
import type { UntypedResource } from "../../core/object-types.js";
import { decodeObject } from "../transport/replies.js";
import { json } from "../transport/request.js";
import type { CallOptions, Session } from "../transport/session.js";

/** A name as kubectl takes it (`deploy`, `Deployment`, `deployments.apps`, `deployments.v1.apps`), or an exact kind. */
export type ResourceName = string | { apiVersion: string; kind: string };

export interface Discovery {
  /** Asks the server afresh. Groups and versions come in its order of preference. */
  resources(options: CallOptions): Promise<UntypedResource[]>;
  /** Asks the server only if the name is not known yet. */
  find(name: ResourceName, options: CallOptions): Promise<UntypedResource | undefined>;
}

function toResource(group: string, version: string, found: APIResourceDiscovery): UntypedResource {
  const apiVersion = apiVersionOf(group, version);
  const kind = found.responseKind!.kind;
  const verbs = (found.verbs ?? []) as Verb[];
  const subresources = (found.subresources ?? []).map(({ subresource, responseKind, verbs }): [string, Subresource] => [
    subresource,
    {
      apiVersion: responseKind?.version ? apiVersionOf(responseKind.group, responseKind.version) : apiVersion,
      kind: responseKind?.kind || kind,
      verbs: (verbs ?? []) as Verb[],
    },
  ]);
  return jsonKind({
    apiVersion,
    group,
    version,
    kind,
    plural: found.resource,
    singular: found.singularResource,
    shortNames: found.shortNames ?? [],
    scope: found.scope === "Cluster" ? "Cluster" : "Namespaced",
    verbs,
    allNamespacesVerbs: found.scope === "Cluster" ? [] : verbs.filter((verb) => verb === "list" || verb === "watch"),
    contentTypes: [json],
    subresources: Object.fromEntries(subresources),
  });
}

async function fetchResources(session: Session, path: string, options: CallOptions): Promise<UntypedResource[]> {
  const [group, version, kind] = ["apidiscovery.k8s.io", "v2", "APIGroupDiscoveryList"];
  const reply = await session.send(
    { method: "GET", path, accept: `${json};g=${group};v=${version};as=${kind}` },
    options,
  );
  const codec = jsonKind({ apiVersion: apiVersionOf(group, version), group, version, kind, isList: true });
  return (decodeObject(codec, reply) as APIGroupDiscoveryList).items.flatMap(({ metadata, versions = [] }) =>
    versions.flatMap(({ version, resources = [] }) =>
      // An entry without a kind only holds subresources.
      resources
        .filter((found) => found.responseKind?.kind)
        .map((found) => toResource(metadata?.name ?? "", version, found)),
    ),
  );
}

function match(resources: UntypedResource[], name: ResourceName): UntypedResource | undefined {
  if (typeof name !== "string") {
    return resources.find(({ apiVersion, kind }) => apiVersion === name.apiVersion && kind === name.kind);
  }
  const [word = "", ...rest] = name.toLowerCase().split(".");
  const qualifier = rest.join(".");
  const inGroup = resources.filter(
    ({ group, version }) => rest.length === 0 || qualifier === group || qualifier === `${version}.${group}`,
  );
  const byName = inGroup.filter(
    ({ plural, singular, kind }) => word && [plural, singular, kind.toLowerCase()].includes(word),
  );
  const matches = byName.length > 0 ? byName : inGroup.filter(({ shortNames }) => shortNames.includes(word));
  const candidates = new Set(matches.map(({ plural, group }) => `${plural}.${group}`));
  // The core group comes first, and a bare name is the usual way to mean it.
  if (candidates.size > 1 && matches[0]!.group) {
    throw new KubewireError(`${JSON.stringify(name)} is ambiguous; name one of ${[...candidates].join(", ")}`);
  }
  return matches[0];
}

export function unknownResource(name: ResourceName): KubewireError {
  const text = typeof name === "string" ? name : `${name.apiVersion} ${name.kind}`;
  return new KubewireError(`the server has no resource ${JSON.stringify(text)}`);
}

export function createDiscovery(session: Session): Discovery {
  let known: UntypedResource[] = [];
  async function resources(options: CallOptions): Promise<UntypedResource[]> {
    known = (await Promise.all(["/api", "/apis"].map((path) => fetchResources(session, path, options)))).flat();
    return [...known];
  }
  return { resources, find: async (name, options) => match(known, name) ?? match(await resources(options), name) };
}
