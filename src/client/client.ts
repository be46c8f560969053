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
  /**
   * A handle on a kind: in one namespace, if the kind has namespaces. Without `namespace`, the handle uses the
   * client's, and writes an object that names its own namespace there. A discovered kind that turns out to be
   * cluster-scoped ignores `namespace`, except that `deleteCollection` then throws.
   *
   * A handle refuses a name that is empty, `.` or `..`, or that contains `/` or `%`, before it makes a request.
   */
  resource<K extends ResourceWith>(
    kind: K,
    options?: { namespace?: IfNamespaced<K, string> | undefined; allNamespaces?: never; encoding?: "json" },
  ): ResourceClient<K>;
  /**
   * Finds a kind on the server by its name, plural or short name, as kubectl does. Throws if there is none.
   *
   * The group may be shortened, as in `ingress.networking`. A name that several groups share means the core group's
   * kind, or else is an error that lists them. An unknown name makes the client ask the server again, so a new CRD is
   * found. If the kind's API is down, this throws an `ApiError` with code 503. Needs Kubernetes 1.30 or later.
   */
  resolve(name: ResourceName, options?: CallOptions): Promise<UntypedResource>;
  /** Every kind that the server has, in each of its versions. Needs Kubernetes 1.30 or later. */
  discover(options?: CallOptions): Promise<UntypedResource[]>;
  /**
   * Applies each object of a manifest on the server side, and gives the results in the manifest's order. It can also
   * `wait` until they are ready, and `prune` the objects that the manifest no longer has.
   *
   * Before the first write, it checks that every object has a name, and a kind that the server or the manifest defines.
   * A List stands for its items. Independent objects are applied in parallel, under these rules:
   *
   * - Namespaces and CRDs come first.
   * - A service account, role, class, ConfigMap, Secret or claim comes before the objects that name it.
   * - A workload or a custom object waits for the RBAC, configuration, Services and network policies that are listed
   *   before it. It also waits for any earlier object that it names.
   * - A webhook configuration, admission policy, APIService, ResourceQuota or LimitRange keeps its exact place, because
   *   it changes how the server treats later requests.
   * - An object that is listed twice is applied twice, in order.
   *
   * The first error stops the run. Every object that these rules put before the faulty one has then been applied.
   */
  applyManifest(manifest: Manifest, options: ManifestOptions): Promise<Stored<UntypedResource>[]>;
  /**
   * Gives what `applyManifest` would create, update and delete, and changes nothing. `formatPlan` prints the result.
   *
   * Creates and updates come in the manifest's order, followed by deletions. Unchanged objects are left out, and so is
   * the Secret that `prune` keeps. The plan comes from the server's dry run, so defaults and other managers' fields are
   * not differences. A conflict or an invalid object throws, as it would in the apply. A value that the server picks,
   * such as a new Service's cluster IP, may differ in the real run.
   */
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
