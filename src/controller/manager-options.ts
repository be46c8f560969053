// Checks the options of `createManager`.
import { KubewireError } from "kubewire/runtime";
import { checkCount, checkDuration, checkKeys } from "../core/input/options.js";
import { isDnsSubdomain } from "../core/objects/names.js";
import { leaseOptionNames } from "./election/settings.js";
import type { ManagerOptions } from "./manager-types.js";
import { checkCertificateOptions } from "./serving/certificate.js";
import { checkAddress } from "./serving/listen.js";

const optionNames: (keyof ManagerOptions)[] = [
  "name",
  "namespace",
  "namespaces",
  "shards",
  "leaderElection",
  "health",
  "metrics",
  "webhooks",
  "logger",
  "logLevel",
  "shutdownMs",
];

/** Each shard is a Lease that is renewed every few seconds. */
const maxShards = 1024;

export function checkManagerOptions(options: ManagerOptions): void {
  checkKeys("a manager's options", options, optionNames);
  const { name, shards, leaderElection, health, metrics, webhooks, shutdownMs = 0 } = options;
  if (typeof leaderElection !== "boolean") checkKeys("leaderElection", leaderElection, leaseOptionNames);
  checkKeys("health", health || undefined, ["port", "host"]);
  checkKeys("metrics", metrics || undefined, ["port", "host", "registry"]);
  checkKeys("webhooks", webhooks || undefined, [
    "port",
    "host",
    "certFile",
    "keyFile",
    "certificateLifetimeMs",
    "clientCaFile",
  ]);
  if (typeof name !== "string" || !isDnsSubdomain(name) || name.length > 63) {
    throw new KubewireError(
      `a manager's name must be a short DNS name such as "site-operator", got ${JSON.stringify(name)}`,
    );
  }
  if (shards !== undefined) checkCount("shards", shards);
  if (shards && shards > maxShards) throw new KubewireError(`shards must be at most ${maxShards}, got ${shards}`);
  if (shards && leaderElection === false) throw new KubewireError("shards are Leases, so they need leaderElection");
  if (health) checkAddress("health", health);
  if (webhooks) checkAddress("webhooks", webhooks);
  if (metrics && (metrics.port !== undefined || !metrics.registry)) checkAddress("metrics", metrics);
  if (webhooks) checkCertificateOptions(webhooks);
  checkDuration("shutdownMs", shutdownMs);
}
