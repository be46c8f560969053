// Names, labels and buckets are those of controller-runtime: pkg/internal/controller/metrics, pkg/internal/metrics,
// pkg/metrics/leaderelection.go, pkg/webhook/internal/metrics and pkg/certwatcher/metrics.
import { collectDefaultMetrics, Counter, exponentialBuckets, Gauge, Histogram, Registry } from "prom-client";

export type ReconcileResult = "success" | "error" | "requeue_after";

export interface ControllerMetrics {
  added(key: string): void;
  started(key: string): void;
  /** The key left the queue without a reconcile. */
  skipped(key: string): void;
  finished(key: string, result: ReconcileResult): void;
  stopped(): void;
}

export interface Metrics {
  readonly registry: Registry;
  controller(name: string, concurrency: number): ControllerMetrics;
  /** Gives a function that measures one request to that path. */
  webhook(path: string): (answer: () => Promise<Response>) => Promise<Response>;
  leading(lease: string, isLeader: boolean): void;
  holdsShard(lease: string, isHeld: boolean): void;
  certificateRead(hasFailed: boolean): void;
}

/** By key, when it began to wait or to run. */
type Activity = Record<"waiting" | "running", Map<string, number>>;

const reconcileBuckets = [
  0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.25, 1.5, 1.75, 2,
  2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 15, 20, 25, 30, 40, 50, 60,
];

const secondsSince = (start: number): number => (performance.now() - start) / 1000;

const agesOf = ({ running }: Activity): number[] => [...running.values()].map(secondsSince);

function register(registry: Registry): Metrics {
  const registers = [registry];
  const activities = new Map<string, Activity>();
  const [ofController, ofQueue] = [["controller"], ["name", "controller"]];
  const wideBuckets = exponentialBuckets(1e-8, 10, 12);
  const counter = (name: string, help: string, labelNames: string[] = []): Counter =>
    new Counter({ name, help, labelNames, registers });
  const gauge = (name: string, help: string, labelNames: string[]): Gauge =>
    new Gauge({ name, help, labelNames, registers });
  const histogram = (name: string, help: string, labelNames: string[], buckets = wideBuckets): Histogram =>
    new Histogram({ name, help, labelNames, buckets, registers });
  /** Worked out at each scrape, so that it costs a reconcile nothing. Each label holds the controller's name. */
  const sampled = (name: string, help: string, labelNames: string[], measure: (activity: Activity) => number): Gauge =>
    new Gauge({
      name,
      help,
      labelNames,
      registers,
      collect() {
        for (const [controller, activity] of activities)
          this.labels(...labelNames.map(() => controller)).set(measure(activity));
      },
    });

  const reconciles = counter("controller_runtime_reconcile_total", "Reconciles, by result.", ["controller", "result"]);
  const errors = counter("controller_runtime_reconcile_errors_total", "Reconciles that threw.", ofController);
  const times = histogram(
    "controller_runtime_reconcile_time_seconds",
    "Time in a reconcile.",
    ofController,
    reconcileBuckets,
  );
  const limits = gauge("controller_runtime_max_concurrent_reconciles", "The concurrency allowed.", ofController);
  const adds = counter("workqueue_adds_total", "Keys that began to wait.", ofQueue);
  const retries = counter("workqueue_retries_total", "Keys put back with a delay.", ofQueue);
  const waits = histogram("workqueue_queue_duration_seconds", "Time that a key waited.", ofQueue);
  const work = histogram("workqueue_work_duration_seconds", "Time spent on a key.", ofQueue);
  sampled("controller_runtime_active_workers", "Reconciles running now.", ofController, ({ running }) => running.size);
  sampled("workqueue_depth", "Keys waiting now.", ofQueue, ({ waiting }) => waiting.size);
  sampled("workqueue_unfinished_work_seconds", "The running reconciles' total age.", ofQueue, (activity) =>
    agesOf(activity).reduce((sum, age) => sum + age, 0),
  );
  sampled("workqueue_longest_running_processor_seconds", "The oldest running reconcile's age.", ofQueue, (activity) =>
    Math.max(0, ...agesOf(activity)),
  );
  const leader = gauge("leader_election_master_status", "1 while this replica holds the Lease.", ["name"]);
  const shards = gauge("kubewire_shards_held", "How many shards this replica works on.", []);
  const requests = counter("controller_runtime_webhook_requests_total", "Webhook calls, by HTTP status.", [
    "webhook",
    "code",
  ]);
  const inFlight = gauge("controller_runtime_webhook_requests_in_flight", "Webhook calls being answered.", ["webhook"]);
  const latency = histogram("controller_runtime_webhook_latency_seconds", "Time to answer a webhook call.", [
    "webhook",
  ]);
  const reads = counter("certwatcher_read_certificate_total", "Reads of the serving certificate.");
  const failedReads = counter("certwatcher_read_certificate_errors_total", "Failed reads of the serving certificate.");

  function controller(name: string, concurrency: number): ControllerMetrics {
    const activity: Activity = { waiting: new Map(), running: new Map() };
    const { waiting, running } = activity;
    activities.set(name, activity);
    const [own, queue] = [{ controller: name }, { name, controller: name }];
    // A series that appears only with its first event would break `rate` and `increase`.
    for (const result of ["success", "error", "requeue", "requeue_after"]) reconciles.inc({ ...own, result }, 0);
    errors.inc(own, 0);
    for (const each of [adds, retries]) each.inc(queue, 0);
    limits.set(own, concurrency);
    return {
      added(key) {
        waiting.set(key, performance.now());
        adds.inc(queue);
      },
      started(key) {
        waits.observe(queue, secondsSince(waiting.get(key) ?? performance.now()));
        waiting.delete(key);
        running.set(key, performance.now());
      },
      skipped: (key) => void waiting.delete(key),
      finished(key, result) {
        const seconds = secondsSince(running.get(key)!);
        running.delete(key);
        times.observe(own, seconds);
        work.observe(queue, seconds);
        reconciles.inc({ controller: name, result });
        if (result === "error") errors.inc(own);
        if (result !== "success") retries.inc(queue);
      },
      stopped: () => waiting.clear(),
    };
  }

  return {
    registry,
    controller,
    webhook(webhook) {
      for (const code of [200, 500]) requests.inc({ webhook, code }, 0);
      inFlight.inc({ webhook }, 0);
      return async (answer) => {
        const stopTimer = latency.startTimer({ webhook });
        inFlight.inc({ webhook });
        let response: Response | undefined;
        try {
          return (response = await answer());
        } finally {
          stopTimer();
          inFlight.dec({ webhook });
          requests.inc({ webhook, code: response?.status ?? 500 });
        }
      };
    },
    leading: (name, isLeader) => leader.set({ name }, Number(isLeader)),
    holdsShard(name, isHeld) {
      leader.set({ name }, Number(isHeld));
      shards.inc(isHeld ? 1 : -1);
    },
    certificateRead(hasFailed) {
      reads.inc();
      if (hasFailed) failedReads.inc();
    },
  };
}

/** A registry refuses a name twice, so managers that share one share its metrics. */
const registered = new WeakMap<Registry, Metrics>();

/** Without a registry, makes one that also has the process's metrics. */
export function metricsIn(given: Registry | undefined): Metrics {
  const registry = given ?? new Registry();
  if (!given) collectDefaultMetrics({ register: registry });
  if (!registered.has(registry)) registered.set(registry, register(registry));
  return registered.get(registry)!;
}
