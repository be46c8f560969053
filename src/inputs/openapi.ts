import type { APIGroupList } from "kubewire/meta/v1";
import { KubewireError } from "kubewire/runtime";
import type { Client } from "../client/index.js";
import { Position } from "../core/input/errors.js";
import type { Manifest } from "../core/input/manifests.js";
import { apiVersionOf, isDnsSubdomain, isLetterLabel } from "../core/objects/names.js";
import type { UntypedResource } from "../core/objects/object-types.js";
import { withCluster } from "./cluster.js";
import type { SourceOptions } from "./crds.js";
import { expandSources, readManifests } from "./files.js";

/** The one document in a file, at a URL or, for `-`, on standard input. */
export async function readOpenApi(source: string): Promise<Manifest> {
  const [first, second] = await readManifests(expandSources([source])[0]!);
  if (!first) throw new KubewireError("the input is empty, and should be an OpenAPI document");
  if (second)
    throw new KubewireError(
      `${second.locate([])}: a second document starts here, but OpenAPI is one. For CRDs, use "kubewire crd"`,
    );
  return first;
}

interface GroupVersion {
  group: string;
  version: string;
}

export interface ClusterOpenApi {
  /** The resources in discovery. */
  served: UntypedResource[];
  /** Each wanted version's document, or why it could not be read. */
  published: (GroupVersion & { document: Manifest | KubewireError })[];
}

/** An aggregated server that is down may never answer, and must not hold up the others for long. */
const groupTimeoutMs = 20_000;

async function listVersions(client: Client): Promise<GroupVersion[]> {
  const { groups } = (await client.request("/apis")) as APIGroupList;
  const named = (groups ?? []).flatMap(({ name, versions }) =>
    (versions ?? []).map(({ version }) => ({ group: name, version })),
  );
  // The names go into paths.
  return [
    { group: "", version: "v1" },
    ...named.filter(({ group, version }) => isDnsSubdomain(group) && isLetterLabel(version)),
  ];
}

async function readVersion(
  client: Client,
  { group, version }: GroupVersion,
  served: UntypedResource[],
): Promise<Manifest | KubewireError> {
  const apiVersion = apiVersionOf(group, version);
  const path = `/${group ? "apis" : "api"}/${apiVersion}`;
  const options = { timeoutMs: groupTimeoutMs };
  try {
    // Discovery lists nothing for a group that is down, while the server may still have its document.
    if (!served.some((resource) => resource.apiVersion === apiVersion)) await client.request(path, options);
    const value = await client.request(`/openapi/v3${path}`, options);
    return { value, locate: () => new Position(`/openapi/v3${path}`) };
  } catch (error) {
    if (error instanceof KubewireError) return error;
    throw error;
  }
}

/** Reads discovery and `/openapi/v3`, which every user of a cluster may read. */
export async function readClusterOpenApi(
  { kubeconfig, context }: SourceOptions,
  isWanted: (group: string, version: string) => boolean,
): Promise<ClusterOpenApi> {
  return withCluster({ kubeconfig, context, encoding: "json", retries: 2 }, async (client) => {
    const served = await client.discover();
    const versions = (await listVersions(client))
      .filter(({ group, version }) => isWanted(group, version))
      .sort((a, b) => (`${a.group}/${a.version}` < `${b.group}/${b.version}` ? -1 : 1));
    const published = await Promise.all(
      versions.map(async (each) => ({ ...each, document: await readVersion(client, each, served) })),
    );
    return { served, published };
  });
}
