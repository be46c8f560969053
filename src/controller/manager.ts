// What a manager is told before it runs.
import { Lease } from "kubewire/coordination/v1";
import { KubewireError } from "kubewire/runtime";
import type { Client } from "../client/client.js";
import { checkKeys } from "../core/input/options.js";
import { certificateRights } from "./certificates/keeper.js";
import { leaseSettings } from "./election/settings.js";
import { createInformers, namespacesIn } from "./caches/informers.js";
import { createLog } from "./logger.js";
import { checkManagerOptions } from "./manager-options.js";
import type { Manager, ManagerOptions } from "./manager-types.js";
import { operatorManifests } from "./manifests/manifests.js";
import { keepMigrated, migrationRights } from "./migration/task.js";
import { rbacManifests, type Right } from "./rbac.js";
import { createController } from "./reconciling/controller.js";
import { define, type Definition } from "./reconciling/definition.js";
import { checkFunction } from "./reconciling/options.js";
import { inNamespacesOf, rightsOf } from "./reconciling/rights.js";
import { runManager } from "./run.js";
import { hasFiles } from "./serving/certificate.js";
import { createRoute } from "./serving/routes.js";
import { shardLeaseName, tasksLeaseName } from "./sharding/part.js";
import type { Plan, State } from "./stages.js";

const plans = new WeakMap<Manager, Plan>();

/** For `kubewire/testing`, which moves a manager's servers to loopback before it runs. */
export const planOf = (manager: Manager): Plan | undefined => plans.get(manager);

/** Shares informers between controllers, runs those on the leader, and serves webhooks, probes and metrics. */
export function createManager(client: Client, options: ManagerOptions): Manager {
  if (typeof client?.resource !== "function") throw new KubewireError("expected a client, as `await connect()` gives");
  checkManagerOptions({ ...options });
  const { name, shards, leaderElection } = options;
  const namespaces = namespacesIn(options);
  const election = typeof leaderElection === "object" ? leaderElection : {};
  const lease = leaseSettings({ ...election, name: election.name ?? name }, client.namespace);
  const log = createLog(options.logger, options.logLevel);
  const informers = createInformers(client, namespaces, log);
  const plan: Plan = { client, options, log, informers, controllers: [], tasks: [], routes: [] };
  const state: State = { ports: {}, isReady: () => false, isLeader: () => false };
  const definitions: Definition[] = [];
  const declaredRights: Right[] = [];
  let hasRun = false;

  function checkNotRunning(what: string): void {
    if (hasRun) throw new KubewireError(`${what} must be declared before run()`);
  }

  const hasLeaderTask = (): boolean => plan.tasks.some(({ everyReplica }) => !everyReplica);
  const hasLeaderWork = (): boolean => definitions.length > 0 || hasLeaderTask();
  const hasElection = (): boolean => Boolean(leaderElection ?? hasLeaderWork());

  const leaseNames = (): string[] => [
    lease.name,
    ...Array.from({ length: shards ?? 0 }, (_, shard) => shardLeaseName(lease.name, shard)),
    ...(shards && hasLeaderTask() ? [tasksLeaseName(lease.name)] : []),
  ];

  function checkWebhooksOption(): void {
    if (plan.routes.length > 0 && plan.options.webhooks === undefined) {
      throw new KubewireError("the manager has webhooks, so it needs the option webhooks: { port }, or false");
    }
  }

  function webhookRights(home: string): Right[] {
    const { webhooks } = plan.options;
    return webhooks && !hasFiles(webhooks) ? certificateRights(plan.routes, { name, namespace: home }) : [];
  }

  function leaseRights(home: string): Right[] {
    if (!hasElection()) return [];
    const where = { kind: Lease, namespace: election.namespace ?? home };
    // A rule cannot limit a creation by name.
    return [
      { ...where, verbs: ["create"] },
      { ...where, verbs: ["get", "update"], names: leaseNames() },
    ];
  }

  const manager: Manager = {
    controller(kind, controllerOptions) {
      checkNotRunning("a controller");
      const definition = define(kind, { ...controllerOptions } as never, informers, name, definitions);
      const { handle, part } = createController(definition);
      definitions.push(definition);
      plan.controllers.push(part);
      return handle;
    },
    informer: ((kind, informerOptions) => informers.of(kind, informerOptions).informer) as Manager["informer"],
    webhook(path, handler, routeOptions) {
      checkNotRunning("a webhook");
      checkFunction("a webhook", handler);
      if (plan.routes.some((route) => route.path === path))
        throw new KubewireError(`there is already a webhook at ${path}`);
      plan.routes.push(createRoute(path, handler, routeOptions));
    },
    migrateStorage(kind) {
      if (!kind?.plural) throw new KubewireError("migrateStorage takes a custom kind");
      manager.add((signal) => keepMigrated(client, kind, log, signal));
      declaredRights.push(...migrationRights(kind));
    },
    add(task, taskOptions = {}) {
      checkKeys("a task's options", taskOptions, ["everyReplica"]);
      const { everyReplica = false } = taskOptions;
      checkNotRunning("a task");
      checkFunction("a task", task);
      plan.tasks.push({ task, everyReplica });
    },
    needs(kind, verbs, where = {}) {
      if (!kind?.plural || !Array.isArray(verbs) || verbs.length === 0)
        throw new KubewireError("needs takes a kind and its verbs");
      checkKeys("the options of needs", where, ["subresource", "namespace", "names"]);
      // In a rule, no names means every name.
      if (where.names?.length === 0) throw new KubewireError("names must not be empty");
      const right = { ...where, kind, verbs };
      declaredRights.push(...(where.namespace === undefined ? inNamespacesOf({ namespaces }, right) : [right]));
    },
    rbac(rbacOptions = {}) {
      checkKeys("the options of rbac", rbacOptions, ["namespace", "serviceAccount"]);
      const { namespace: home = client.namespace, serviceAccount = name } = rbacOptions;
      const reads = informers.sources.flatMap((source) =>
        inNamespacesOf(source, { kind: source.kind, verbs: ["get", "list", "watch"] }),
      );
      return rbacManifests(
        [...reads, ...definitions.flatMap(rightsOf), ...leaseRights(home), ...webhookRights(home), ...declaredRights],
        serviceAccount,
        home,
      );
    },
    manifests(manifestsOptions) {
      checkWebhooksOption();
      const declared = {
        rbac: manager.rbac,
        watched: namespaces,
        lease: { names: leaseNames(), namespace: election.namespace },
        finalized: definitions.flatMap(({ finalizer, primary }) => (finalizer ? primary.kind : [])),
        isExclusive: hasLeaderWork() && !hasElection(),
      };
      return operatorManifests(plan, declared, manifestsOptions);
    },
    async run(runOptions = {}) {
      if (hasRun) throw new KubewireError("a manager runs only once; create another");
      checkKeys("the options of run", runOptions, ["signal", "stopOn"]);
      checkWebhooksOption();
      hasRun = true;
      await runManager({ ...plan, lease: hasElection() ? lease : undefined }, state, runOptions);
    },
    get isReady() {
      return state.isReady();
    },
    get isLeader() {
      return state.isLeader();
    },
    ports: state.ports,
  };
  plans.set(manager, plan);
  return manager;
}
