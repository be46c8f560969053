// The parts of a manager, in the order in which they start.
import type { Client } from "../client/client.js";
import { linkedController } from "../core/async/abort.js";
import { isAbortOf } from "../informer/reconcile/aborts.js";
import { certificateKeeper } from "./certificates/keeper.js";
import { LeadershipLostError } from "./election/elect.js";
import { electionPart } from "./election/part.js";
import type { LeaseSettings } from "./election/settings.js";
import { createRecorder } from "./events.js";
import type { Informers } from "./caches/informers.js";
import type { Logger } from "./logger.js";
import type { ManagerOptions, Ports, Task } from "./manager-types.js";
import type { Metrics } from "./metrics.js";
import { abandonedAfter, type Part } from "./parts.js";
import type { ManagerServices } from "./reconciling/controller.js";
import { hasFiles } from "./serving/certificate.js";
import type { Address } from "./serving/listen.js";
import { healthEndpoint, healthFromEnvironment, metricsEndpoint, probeServers } from "./serving/probes.js";
import type { Route } from "./serving/routes.js";
import { hasConversion, webhookServer } from "./serving/webhooks.js";
import { shardingParts, tasksLeaseName } from "./sharding/part.js";
import { createShards } from "./sharding/shards.js";
import { checkedOnRead } from "./signals.js";

/** All that was declared. */
export interface Plan {
  client: Client;
  options: ManagerOptions;
  /** Undefined without an election. */
  lease?: LeaseSettings | undefined;
  log: Logger;
  informers: Informers;
  controllers: ((services: ManagerServices) => Part)[];
  tasks: { task: Task; everyReplica: boolean }[];
  routes: Route[];
}

/** What a running manager shows of itself. */
export interface State {
  ports: Ports;
  isReady(): boolean;
  isLeader(): boolean;
}

/** Marks that the stages before it are ready. */
const milestone = (reach: () => unknown): Part => ({ name: "a milestone", run: async () => void reach() });

const taskPart = (task: Task, halt: AbortSignal): Part => ({
  name: task.name ? `the task ${task.name}` : "a task",
  async run(stop, ready) {
    ready();
    const signal = checkedOnRead(linkedController(stop, halt).signal, () => halt.aborted);
    try {
      if (!signal.aborted) await task(signal);
    } catch (error) {
      if (!isAbortOf(signal, error)) throw error;
    }
  },
});

/** `halt` tells the leader's work to end at once. `onLease` takes the signal of each Lease that the manager wins. */
function createHalt(hurrying: AbortController): {
  halt: AbortSignal;
  onLease(leadership: AbortSignal, isMain: boolean): void;
} {
  const leaderships = new Set<AbortSignal>();
  const halting = linkedController(hurrying.signal);
  const halt = checkedOnRead(halting.signal, () => leaderships.forEach(({ aborted }) => aborted));
  /** The loss of any Lease ends all work. So does the release of the main one, but not that of a shard's. */
  function onLease(leadership: AbortSignal, isMain: boolean): void {
    leaderships.add(leadership);
    leadership.addEventListener("abort", () => {
      leaderships.delete(leadership);
      if (leadership.reason instanceof LeadershipLostError) hurrying.abort(leadership.reason);
      else if (isMain) halting.abort(leadership.reason);
    });
  }
  return { halt, onLease };
}

/** The parts of one stage start together, once those of the stage before are ready. */
export function stagesOf(
  { client, options, lease, log, informers, controllers, tasks, routes }: Plan,
  state: State,
  metrics: Metrics | undefined,
  stopping: AbortSignal,
  /** Aborts when there is no more time to wait for anything: at the deadline, or on the loss of the Lease. */
  hurrying: AbortController,
): Part[][] {
  const { halt, onLease } = createHalt(hurrying);
  const shards = lease && options.shards ? createShards(options.shards, informers.sources) : undefined;
  const election = (settings: LeaseSettings, isMain: boolean): Part =>
    electionPart(settings, { client, log, metrics, onElected: (leadership) => onLease(leadership, isMain) });
  function onListening(server: keyof Ports, port: number): void {
    state.ports[server] = port;
    log.info("listening", { server, port });
  }
  const markReady = (): void => void (state.isReady = () => !stopping.aborted);
  let markSynced!: () => void;
  const synced = new Promise<void>((resolve) => (markSynced = resolve));
  const recorder = createRecorder(client, options.name, log);
  const tasksOn = (everyReplica: boolean, limit: AbortSignal): Part[] =>
    tasks.flatMap((each) =>
      each.everyReplica === everyReplica ? abandonedAfter(limit, taskPart(each.task, limit)) : [],
    );
  const { name, health = healthFromEnvironment(), webhooks } = options;
  const keeper =
    webhooks && !hasFiles(webhooks)
      ? certificateKeeper({ client, name, routes, lifetimeMs: webhooks.certificateLifetimeMs, log })
      : undefined;
  const endpoints = [
    ...(health ? [healthEndpoint(health, () => state.isReady())] : []),
    ...(options.metrics?.port === undefined ? [] : [metricsEndpoint(options.metrics as Address, metrics!.registry)]),
  ];
  const services = { client, informers, shards, log, recorder, metrics, halt, stopping };
  const working = [
    milestone(() => (state.isLeader = () => !halt.aborted)),
    ...controllers.map((part) => abandonedAfter(halt, part(services))),
  ];
  const leaderTasks = tasksOn(false, halt);

  return [
    probeServers(endpoints, onListening),
    keeper ? [keeper] : [],
    webhooks
      ? [
          webhookServer(webhooks, routes, {
            log,
            metrics,
            synced,
            ownPair: () => keeper?.current(),
            onListening: (port) => onListening("webhooks", port),
          }),
        ]
      : [],
    // A list may need our conversion webhook, and a Service sends nothing to a pod that is not ready.
    webhooks && hasConversion(routes) ? [milestone(markReady)] : [],
    [...informers.parts(), recorder],
    [milestone(markSynced), milestone(markReady), ...tasksOn(true, hurrying.signal)],
    // Only now, so that a replica that cannot fill its caches never holds a Lease.
    !lease
      ? []
      : shards
        ? shardingParts(lease, { client, log, metrics, shards, stopping, onLease })
        : [election(lease, true)],
    ...(shards && leaderTasks.length > 0
      ? [working, [election({ ...lease!, name: tasksLeaseName(lease!.name) }, false)], leaderTasks]
      : [[...working, ...leaderTasks]]),
  ];
}
