// Runs a manager until something makes it stop, and keeps the deadline of its shutdown.
import { KubewireError } from "kubewire/runtime";
import { linkedController } from "../core/async/abort.js";
import { startTimer } from "../core/async/timing.js";
import type { RunOptions } from "./manager-types.js";
import { runStages } from "./parts.js";
import { stagesOf, type Plan, type State } from "./stages.js";

/** Within the 30 seconds that a pod has by default, with time left to release the Lease. */
export const defaultShutdownMs = 20_000;

export async function runManager(
  plan: Plan,
  state: State,
  { signal, stopOn = ["SIGTERM", "SIGINT"] }: RunOptions,
): Promise<void> {
  const { options, log } = plan;
  const { shutdownMs = defaultShutdownMs } = options;
  const [stopping, hurrying] = [linkedController(signal), new AbortController()];
  const stop = (): void => stopping.abort();
  let deadline: ReturnType<typeof setTimeout> | undefined;
  function hurry(): void {
    log.warn("the deadline of the shutdown has passed", { shutdownMs });
    hurrying.abort(new KubewireError(`the manager's shutdown took longer than ${shutdownMs} ms`));
  }
  stopping.signal.addEventListener("abort", () => {
    log.info("stopping");
    deadline = startTimer(shutdownMs, hurry);
  });
  // Once, so that a second signal ends the process at once.
  for (const name of stopOn) process.once(name, stop);
  try {
    // prom-client is loaded only by those who ask for metrics.
    const metrics = options.metrics && (await import("./metrics.js")).metricsIn(options.metrics.registry);
    const failures = await runStages(stagesOf(plan, state, metrics, stopping.signal, hurrying), stopping);
    for (const error of failures) log.error("the manager failed", { error });
    if (failures.length > 0) throw failures[0];
    log.info("stopped");
  } finally {
    stop();
    clearTimeout(deadline);
    hurrying.abort(new KubewireError("the manager has stopped"));
    for (const name of stopOn) process.off(name, stop);
  }
}
