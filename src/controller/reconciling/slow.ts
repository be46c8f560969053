// A reconcile that never returns takes up a worker and reports nothing. This names it in the log.
import type { Logger } from "../logger.js";

export interface SlowWarnings {
  /** Call it when a reconcile starts, and the returned function when that reconcile ends. */
  watch(key: string): () => void;
  /** Warns of every reconcile that is running, however briefly. */
  warnOfAll(message: string): void;
  stop(): void;
}

/** Warns of each reconcile that has run for `afterMs`, and again each time that long has passed. */
export function startSlowWarnings(log: Logger, afterMs: number): SlowWarnings {
  const running: { key: string; startedAt: number; warnings: number }[] = [];

  function warnOfOverdue(): void {
    for (const reconcile of running) {
      const runningMs = Math.round(performance.now() - reconcile.startedAt);
      if (runningMs < (reconcile.warnings + 1) * afterMs) continue;
      reconcile.warnings = Math.floor(runningMs / afterMs);
      log.warn("a reconcile has not returned", { key: reconcile.key, runningMs });
    }
  }
  // One timer for all, since a timer for each would cost more than a reconcile that finds nothing to do.
  const timer = setInterval(warnOfOverdue, Math.min(afterMs, 1000)).unref();

  return {
    watch(key) {
      const reconcile = { key, startedAt: performance.now(), warnings: 0 };
      running.push(reconcile);
      return () => void running.splice(running.indexOf(reconcile), 1);
    },
    warnOfAll(message) {
      for (const { key, startedAt } of running) {
        log.warn(message, { key, runningMs: Math.round(performance.now() - startedAt) });
      }
    },
    stop: () => clearInterval(timer),
  };
}
