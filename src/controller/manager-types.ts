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

/** Where Prometheus metrics are kept and served. */
export interface MetricsOptions {
  /** Serves `/metrics`. It may be left out if `registry` is given. */
  port?: number | undefined;
  /** The address to listen on; by default every interface. */
  host?: string | undefined;
  /** prom-client's, to hold your own metrics too. By default a new one, with those of the process. */
  registry?: Registry | undefined;
}

/** The options of `createManager`. */
export interface ManagerOptions {
  /** Names the Lease, the field manager, the source of Events and the service account. */
  name: string;
  /** Watch only this namespace; by default all. */
  namespace?: string | undefined;
  /** Watch only these namespaces, with a Role in each. Losing one of them, or the rights in it, stops no other. */
  namespaces?: readonly string[] | undefined;
  /**
   * Divides the objects into this many shards, so that every replica works, each on its share. Choose a few times the
   * most replicas that you will run. By default one replica does all the work.
   */
  shards?: number | undefined;
  /**
   * Only the replica that holds a Lease runs the controllers. It is on by default, since even one replica is two during
   * a rolling update. Give the Lease's options, or `false` to turn it off.
   */
  leaderElection?: boolean | Partial<LeaseOptions> | undefined;
  /** Serves `/healthz` and `/readyz`. */
  health?: Address | undefined;
  /** Serves `/metrics`, with the names that controller-runtime uses. */
  metrics?: MetricsOptions | undefined;
  /** Serves what `manager.webhook` is given, over HTTPS. `false` runs without serving them, as in development. */
  webhooks?: WebhookServerOptions | false | undefined;
  /** Gets the manager's log; by default it is lines of JSON on standard error. */
  logger?: Logger | undefined;
  /** The least important messages that are logged; by default `info`, or all of them if `logger` is given. */
  logLevel?: LogLevel | undefined;
  /** How long running reconciles may take to finish; 20 seconds by default. */
  shutdownMs?: number | undefined;
}

/** What stops a running manager. */
export interface RunOptions {
  /** Aborting stops the manager cleanly. */
  signal?: AbortSignal | undefined;
  /** The process signals that do the same; by default SIGTERM and SIGINT. */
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
  /** The one informer for this kind and these options. */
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
  /** Makes the leader run `migrateStorage` for the kind whenever its CRD changes, and adds the rights for that. */
  migrateStorage(kind: ResourceWith<"get" | "list" | "patch">): void;
  /** Runs a function of your own beside the controllers. */
  add(task: Task, options?: TaskOptions): void;
  /** Adds to `rbac()` what the program does through the client itself; by default in the manager's namespaces. */
  needs(kind: ResourceWith, verbs: readonly Verb[], options?: NeedsOptions): void;
  /** A service account, with the roles and bindings for everything declared so far. It makes no request. */
  rbac(options?: RbacOptions): RbacManifest[];
  /** All the objects that install the operator, in the order in which to apply them. It makes no request. */
  manifests(options: ManifestsOptions): OperatorManifest[];
  /** Resolves after a clean stop. Rejects if the Lease is lost or a part fails. */
  run(options?: RunOptions): Promise<void>;
  /** What `/readyz` answers. */
  readonly isReady: boolean;
  /** Whether controllers may run here now. */
  readonly isLeader: boolean;
  /** The ports, as each begins to listen. */
  readonly ports: Readonly<Ports>;
}
