import type { Client } from "../../client/client.js";
import type { Logger } from "../logger.js";
import type { Metrics } from "../metrics.js";
import type { Part } from "../parts.js";
import { adviseOnRights } from "../rbac.js";
import { untilAborted } from "../signals.js";
import { electLeader } from "./elect.js";
import type { LeaseSettings } from "./settings.js";

interface ElectionServices {
  client: Client;
  log: Logger;
  metrics: Metrics | undefined;
  /** Gets the signal that aborts when leadership ends. */
  onElected(leadership: AbortSignal): void;
}

/** Ready once elected. The parts after it stop before it does, so the Lease is renewed until they have. */
export function electionPart(settings: LeaseSettings, { client, log, metrics, onElected }: ElectionServices): Part {
  const { name, namespace, identity } = settings;
  const fields = { lease: `${namespace}/${name}`, identity };
  metrics?.leading(name, false);
  return {
    name: "the election",
    async run(signal, ready) {
      log.info("waiting for the Lease", fields);
      const onOtherLeader = (leader: string): void => log.info("another replica leads", { ...fields, leader });
      const onError = (error: unknown): void => log.warn("a request for the Lease failed", { ...fields, error });
      await electLeader(client, { ...settings, signal, onOtherLeader, onError }, async (leadership) => {
        onElected(leadership);
        metrics?.leading(name, true);
        log.info("leading", fields);
        ready();
        await untilAborted(leadership);
        metrics?.leading(name, false);
      }).catch((error) => adviseOnRights(error, "set leaderElection: false"));
    },
  };
}
