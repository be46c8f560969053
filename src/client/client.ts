import type { Resource } from "kubewire/runtime";
import type { ResourceWith, Stored, UntypedResource } from "../core/objects/object-types.js";
import type { ClientSettings } from "./config/settings.js";
import { createHandle, type HandleOptions } from "./handle.js";
import { whyNotReady } from "./manifests/readiness.js";
import type { Manifest, ManifestChange, ManifestOptions } from "./manifests/types.js";
import type { NodeModules } from "./pods/verbs.js";
import { createDiscovery, type ResourceName } from "./resources/discovery.js";
import type { AllNamespacesClient, Handle, ResourceClient } from "./resources/handle-types.js";
import type { RequestOptions } from "./resources/options.js";
import { requestPath } from "./resources/raw.js";
import { openSession, type CallOptions, type Platform } from "./transport/session.js";

type IfNamespaced<K extends ResourceWith, T> = { Namespaced: T; Cluster: never }[K["scope"]];

/** A connection to one cluster, made by `connect`. Most work goes through the handles that `resource` gives. */
export interface Client {
  /** The API server's URL. */
  readonly server: string;
  /** The namespace of handles that name none. */
  readonly namespace: string;
  /** A handle on a kind across all namespaces. */
  resource<K extends ResourceWith>(
    kind: K,
    options: { allNamespaces: IfNamespaced<K, true>; namespace?: never; encoding?: "json" },
  ): AllNamespacesClient<K>;
  /** A handle on a kind: in one namespace, if the kind has them. */
  resource<K extends ResourceWith>(
    kind: K,
    options?: { namespace?: IfNamespaced<K, string> | undefined; allNamespaces?: never; encoding?: "json" },
  ): ResourceClient<K>;
  /** Finds a kind on the server by its name, plural or short name, as kubectl does. Throws if there is none. */
  resolve(name: ResourceName, options?: CallOptions): Promise<UntypedResource>;
  /** Every kind that the server has, in each of its versions. */
  discover(options?: CallOptions): Promise<UntypedResource[]>;
  /**
   * Applies each object of a manifest on the server side, and gives the results in the manifest's order. It can also
   * `wait` until they are ready, and `prune` the objects that the manifest no longer has.
   */
  applyManifest(manifest: Manifest, options: ManifestOptions): Promise<Stored<UntypedResource>[]>;
  /** Gives what `applyManifest` would create, update and delete, and changes nothing. `formatPlan` prints the result. */
  diffManifest(manifest: Manifest, options: ManifestOptions): Promise<ManifestChange[]>;
  /** Calls any other path, and gives the reply's body as it came. */
  request(path: string, options: RequestOptions & { as: "bytes" }): Promise<Uint8Array>;
  /** Calls any other path, such as `/version`. Gives a JSON reply parsed and any other as text. */
  request(path: string, options?: RequestOptions): Promise<unknown>;
  /** Fails whatever is under way and frees the connections. An idle client does not keep a process alive. */
  close(): Promise<void>;
}

export async function createClient(
  platform: Platform,
  settings: ClientSettings,
  nodeModules?: NodeModules,
): Promise<Client> {
  const session = await openSession(platform, settings);
  const discovery = createDiscovery(session);
  const namespace = settings.namespace ?? "default";
  const context = { session, defaultNamespace: namespace, nodeModules };
  const resource = (kind: Resource, options: HandleOptions = {}): Handle =>
    createHandle(context, kind, { ...options, encoding: options.encoding ?? settings.encoding });
  const manifestContext = { ...context, discovery, encoding: settings.encoding, whyNotReady };

  return {
    server: session.server,
    namespace,
    resource: resource as Client["resource"],
    async resolve(name, options = {}) {
      return (await discovery.find(name, options)) ?? discovery.refuse(name);
    },
    discover: (options = {}) => discovery.resources(options),
    async applyManifest(manifest, { ...options } = {} as ManifestOptions) {
      return (await import("./manifests/index.js")).applyManifest(manifestContext, manifest, options);
    },
    async diffManifest(manifest, { ...options } = {} as ManifestOptions) {
      return (await import("./manifests/index.js")).diffManifest(manifestContext, manifest, options);
    },
    request: ((path: string, options: RequestOptions = {}) => requestPath(session, path, options)) as Client["request"],
    close: session.close,
  };
}
