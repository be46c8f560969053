import type { ObjectOf, Verb } from "kubewire/runtime";
import type { Registry } from "prom-client";
import type { ResourceWith } from "../core/objects/object-types.js";
import type { LeaseOptions } from "./election/settings.js";
import type { Selection as FieldSelection } from "../select/types.js";
import type { CachedAs, Narrowing, SharedInformer, SharedInformerOptions, Watchable } from "./caches/types.js";
import type { Logger, LogLevel } from "./logger.js";
import type { ManifestsOptions, OperatorManifest } from "./manifests/types.js";
import type { RbacManifest, RbacOptions, Right } from "./rbac.js";
import type { Controller, ControllerOptions } from "./reconciling/types.js";
import type { Address } from "./serving/listen.js";
import type { Handler, RouteOptions } from "./serving/routes.js";
import type { WebhookServerOptions } from "./serving/webhooks.js";

/**
 * Where Prometheus metrics are kept and served. The names and labels are controller-runtime's:
 *
 * - `controller_runtime_`: `reconcile_total`, `reconcile_errors_total`, `reconcile_time_seconds`, `active_workers`,
 *   `max_concurrent_reconciles`
 * - `controller_runtime_webhook_`: `requests_total`, `requests_in_flight`, `latency_seconds`
 * - `workqueue_`: `depth`, `adds_total`, `retries_total`, `queue_duration_seconds`, `work_duration_seconds`,
 *   `unfinished_work_seconds`, `longest_running_processor_seconds`
 * - `certwatcher_`: `read_certificate_total`, `read_certificate_errors_total`
 * - `leader_election_master_status`
 *
 * kubewire adds `kubewire_shards_held`. There are no `rest_client_` metrics, but the client's `wrapFetch` can count
 * requests.
 */
export interface MetricsOptions {
  /** Serves `/metrics`. It may be left out if `registry` is given. */
  port?: number | undefined;
  /** The address to listen on; by default every interface. */
  host?: string | undefined;
  /** prom-client's, to hold your own metrics too. By default a new one, with those of the process. */
  registry?: Registry | undefined;
}

/** The options of `createManager`. An unknown option is an error. */
export interface ManagerOptions {
  /** Names the Lease, the field manager, the source of Events and the service account. */
  name: string;
  /** Watch only this namespace; by default all. */
  namespace?: string | undefined;
  /**
   * Watch only these namespaces, with a Role in each. If one of them is deleted, or the rights in it are lost, the
   * others keep working. Lookups in the lost namespace throw until it is back.
   */
  namespaces?: readonly string[] | undefined;
  /**
   * Divides the objects into this many shards, so that every replica works, each on its share. Choose a few times the
   * most replicas that you will run. By default one replica does all the work.
   *
   * The limit is 1,024. When an object moves to another replica, neither `onGone` nor a `delete` handler runs. A long
   * reconcile delays the move of its shard, and the shard's other objects are still reconciled meanwhile. A replica
   * that is frozen or cut off stops working before the others take its shards, and its `run` rejects with a
   * `LeadershipLostError`.
   */
  shards?: number | undefined;
  /**
   * Only the replica that holds a Lease runs the controllers. It is on by default, since even one replica is two during
   * a rolling update. Give the Lease's options, or `false` to turn it off.
   *
   * A manager with no controller and no task for the leader holds no election.
   */
  leaderElection?: boolean | Partial<LeaseOptions> | undefined;
  /**
   * Serves `/healthz` and `/readyz`. Without this option, the variable `KUBEWIRE_HEALTH_PORT` gives the port, and the
   * Deployment from `manifests` sets that variable.
   */
  health?: Address | undefined;
  /** Serves `/metrics`, with the names that controller-runtime uses. It may share the address of `health`. */
  metrics?: MetricsOptions | undefined;
  /**
   * Serves what `manager.webhook` is given, over HTTPS. With `false`, as in development, the manager neither serves
   * webhooks nor touches certificates.
   */
  webhooks?: WebhookServerOptions | false | undefined;
  /** Gets the manager's log; by default it is lines of JSON on standard error. */
  logger?: Logger | undefined;
  /**
   * The least important messages that are logged; by default `info`, or all of them if `logger` is given.
   *
   * The first three conflicts of a reconcile are routine, so they are logged at `debug`.
   */
  logLevel?: LogLevel | undefined;
  /**
   * How long running reconciles may take to finish; 20 seconds by default. After that, their `signal` aborts. If one
   * has not returned a second later, the Lease is released and `run` rejects.
   */
  shutdownMs?: number | undefined;
}

/** What stops a running manager. */
export interface RunOptions {
  /** Aborting stops the manager cleanly. */
  signal?: AbortSignal | undefined;
  /** The process signals that do the same; by default SIGTERM and SIGINT. With `[]`, the manager handles none. */
  stopOn?: readonly `SIG${string}`[] | undefined;
}

/** Runs once the caches are full, and should return when the signal aborts. Throwing stops the manager. */
export type Task = (signal: AbortSignal) => unknown;

/** The options of `manager.add`. */
export interface TaskOptions {
  /** By default a task runs only on the leader. */
  everyReplica?: boolean | undefined;
}

/** What a right from `manager.needs` is limited to. */
export type NeedsOptions = Omit<Right, "kind" | "verbs">;

/** The port of each server that the manager has opened. */
export type Ports = { [Server in "health" | "metrics" | "webhooks"]?: number };

/** Declare everything first, then call `run` once. */
export interface Manager {
  /** Declares a controller, which calls `reconcile` whenever an object of the kind needs attention. */
  controller<
    K extends Watchable,
    Owns extends readonly unknown[] = [],
    Watches extends readonly unknown[] = [],
    const S extends FieldSelection<ObjectOf<K>> | undefined = undefined,
    M extends boolean = false,
    R = void,
  >(
    kind: K,
    options: ControllerOptions<K, Owns, Watches, S, M, R>,
  ): Controller;
  /**
   * The shared informer for this kind and these options. Declare it before `run`. After that, the same call returns the
   * running informer.
   */
  informer<
    K extends Watchable,
    const S extends FieldSelection<ObjectOf<K>> | undefined = undefined,
    M extends boolean = false,
    R = void,
  >(
    kind: K,
    options?: Omit<SharedInformerOptions<never>, "transform"> & Narrowing<K, S, M, R>,
  ): SharedInformer<CachedAs<K, S, M, R>>;
  /** Serves a webhook on every replica. `manifests` registers it for the handler's kinds. */
  webhook(path: `/${string}`, handler: Handler, options?: RouteOptions): void;
  /**
   * Makes the leader run `migrateStorage` for the kind, at its start and whenever the CRD changes. A failure is logged
   * and retried. It also adds the rights that the migration needs.
   */
  migrateStorage(kind: ResourceWith<"get" | "list" | "patch">): void;
  /** Runs a function of your own beside the controllers. */
  add(task: Task, options?: TaskOptions): void;
  /** Adds to `rbac()` what the program does through the client itself; by default in the manager's namespaces. */
  needs(kind: ResourceWith, verbs: readonly Verb[], options?: NeedsOptions): void;
  /**
   * A service account, with the roles and bindings for everything declared so far. It makes no request. Rights in one
   * namespace go into a Role, and the rest into a ClusterRole.
   *
   * - An informer: `get`, `list` and `watch`.
   * - A controller: `patch` and `update` on its kind's status, unless `setsStatus` is false. Also `create` and `patch`
   *   on Events.
   * - `finalizer`: `update` on the kind.
   * - `owns`: `create`, `patch`, `update` and `delete` on the owned kind, and `update` on the owner's `finalizers`.
   * - The election: `create` on Leases, and `get` and `update` on the manager's own Leases.
   * - `webhooks` without files: `get`, `list`, `watch` and `patch` on the manager's Secret, its webhook configurations
   *   and the CRDs that it converts. Also `create` on that Secret.
   * - `migrateStorage`: `get`, `list` and `patch` on the kind in all namespaces, reading its CRD, and `patch` on the
   *   CRD's status.
   */
  rbac(options?: RbacOptions): RbacManifest[];
  /**
   * All the objects that install the operator, in the order in which to apply them. It makes no request.
   *
   * The Namespace is left out if it is `default`, starts with `kube-`, or is one that the manager watches. If it holds
   * other things, filter it out, because deleting the manifests deletes it.
   *
   * The Deployment passes the `restricted` Pod Security level. Each pod requests 50m of CPU and 128Mi of memory, and is
   * limited to 512Mi. A pod with webhooks waits five seconds before it gets SIGTERM, because the Service still sends it
   * calls for a moment. The grace period covers that wait and `shutdownMs`.
   *
   * The webhook configurations are named `<manager>.<namespace>`. Behind a Service, a webhook's path must consist of
   * lower-case DNS names, such as `/validate-pods`.
   */
  manifests(options: ManifestsOptions): OperatorManifest[];
  /**
   * Runs the manager, and resolves after a clean stop. It rejects if the Lease is lost, an informer is refused, a port
   * is taken or a task throws.
   *
   * The parts start in this order, and stop in the reverse order:
   *
   * 1. The servers for probes and metrics, the manager's own certificate, and the server for webhooks.
   * 2. The informers, on every replica.
   * 3. The tasks for every replica.
   * 4. The election.
   * 5. The controllers and the leader's tasks.
   */
  run(options?: RunOptions): Promise<void>;
  /**
   * What `/readyz` answers. It turns true once the informers have synced. With a conversion webhook, it turns true as
   * soon as that server listens, because an informer may need the webhook in order to sync.
   */
  readonly isReady: boolean;
  /** Whether controllers may run here now. */
  readonly isLeader: boolean;
  /** The ports, as each begins to listen. */
  readonly ports: Readonly<Ports>;
}
