import type { APIGroupDiscoveryList, APIResourceDiscovery } from "kubewire/apidiscovery/v2";
import type * as jsonFormsModule from "kubewire/json-forms";
import { jsonKind, KubewireError, microTimesAt, rawExtensionsAt, type Subresource, type Verb } from "kubewire/runtime";
import { apiVersionOf } from "../../core/objects/names.js";
import type { UntypedResource } from "../../core/objects/object-types.js";
import { withMostVerbs } from "../../core/objects/resources.js";
import { errorFromStatus } from "../errors.js";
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
  /** Says why a name was not found. */
  refuse(name: ResourceName): never;
}

interface Found {
  resources: UntypedResource[];
  /** The group versions whose own server did not answer. */
  stale: string[];
}

type JsonForms = typeof jsonFormsModule.jsonForms;

function toResource(
  group: string,
  version: string,
  found: APIResourceDiscovery,
  jsonForms: JsonForms,
): UntypedResource {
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
  const { microTimes, rawExtensions } = jsonForms[`${apiVersion} ${kind}`] ?? {};
  const facts = {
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
    list:
      rawExtensions &&
      jsonKind(
        { apiVersion, group, version, kind: `${kind}List` },
        undefined,
        rawExtensionsAt({ items: rawExtensions }),
      ),
  } as const;
  return jsonKind(facts, microTimes && microTimesAt(microTimes), rawExtensions && rawExtensionsAt(rawExtensions));
}

async function fetchResources(session: Session, path: string, options: CallOptions): Promise<Found> {
  const [group, version, kind] = ["apidiscovery.k8s.io", "v2", "APIGroupDiscoveryList"];
  const codec = jsonKind({ apiVersion: apiVersionOf(group, version), group, version, kind, isList: true });
  const request = { method: "GET", path, accept: `${json};g=${group};v=${version};as=${kind}` };
  const { items } = await session.send(
    request,
    options,
    (reply) => decodeObject(codec, reply) as APIGroupDiscoveryList,
  );
  const { jsonForms } = await import("kubewire/json-forms");
  const served = items.flatMap(({ metadata, versions = [] }) =>
    versions.map((each) => ({ ...each, group: metadata?.name ?? "" })),
  );
  return {
    resources: served.flatMap(({ group, version, resources = [] }) =>
      // An entry without a kind only holds subresources.
      resources
        .filter((found) => found.responseKind?.kind)
        .map((found) => toResource(group, version, found, jsonForms)),
    ),
    stale: served
      .filter(({ freshness }) => freshness === "Stale")
      .map((each) => apiVersionOf(each.group, each.version)),
  };
}

function match(resources: UntypedResource[], name: ResourceName): UntypedResource | undefined {
  if (typeof name !== "string") {
    return withMostVerbs(
      resources.filter(({ apiVersion, kind }) => apiVersion === name.apiVersion && kind === name.kind),
    )[0];
  }
  const [word = "", ...rest] = name.toLowerCase().split(".");
  const qualifier = rest.join(".");
  const isExact = ({ group, version }: UntypedResource): boolean =>
    rest.length === 0 || qualifier === group || qualifier === `${version}.${group}`;
  // As in `DefaultRESTMapper.ResourcesFor`, in apimachinery's pkg/api/meta/restmapper.go.
  return (
    matchWord(resources.filter(isExact), word, name) ??
    matchWord(
      resources.filter(({ group }) => group.startsWith(qualifier)),
      word,
      name,
    )
  );
}

function matchWord(inGroup: UntypedResource[], word: string, name: string): UntypedResource | undefined {
  const byName = inGroup.filter(
    ({ plural, singular, kind }) => word && [plural, singular, kind.toLowerCase()].includes(word),
  );
  const matches = withMostVerbs(
    byName.length > 0 ? byName : inGroup.filter(({ shortNames }) => shortNames.includes(word)),
  );
  const candidates = new Set(matches.map(({ plural, group }) => `${plural}.${group}`));
  // The core group comes first, and a bare name is the usual way to mean it.
  if (candidates.size > 1 && matches[0]!.group) {
    throw new KubewireError(`${JSON.stringify(name)} is ambiguous; name one of ${[...candidates].join(", ")}`);
  }
  return matches[0];
}

function unknownResource(name: ResourceName, stale: string[]): KubewireError {
  const text = JSON.stringify(typeof name === "string" ? name : `${name.apiVersion} ${name.kind}`);
  const mayHold = (apiVersion: string): boolean =>
    typeof name === "string"
      ? apiVersion.startsWith(name.toLowerCase().replace(/^[^.]*\.?(v\d\w*\.)?/, ""))
      : apiVersion === name.apiVersion;
  const down = stale.filter(mayHold).join(", ");
  if (!down) return new KubewireError(`the server has no resource ${text}`);
  const message = `${text} cannot be looked up, because the API ${down} is down`;
  return errorFromStatus({ status: "Failure", code: 503, reason: "ServiceUnavailable", message }, "GET /apis");
}

export function createDiscovery(session: Session): Discovery {
  let known: Found = { resources: [], stale: [] };
  async function resources(options: CallOptions): Promise<UntypedResource[]> {
    const parts = await Promise.all(["/api", "/apis"].map((path) => fetchResources(session, path, options)));
    known = { resources: parts.flatMap((part) => part.resources), stale: parts.flatMap((part) => part.stale) };
    return [...known.resources];
  }
  return {
    resources,
    find: async (name, options) => match(known.resources, name) ?? match(await resources(options), name),
    refuse(name) {
      throw unknownResource(name, known.stale);
    },
  };
}
