import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { KubewireError } from "kubewire/runtime";
import { isDnsSubdomain } from "../../core/objects/names.js";
import { checkCount } from "../../core/input/options.js";

/**
 * Which Lease an election uses, and its timing. Each process measures with its own monotonic clock, so clocks need not
 * agree. A suspended machine stops that clock.
 */
export interface LeaseOptions {
  /** The Lease's name. */
  name: string;
  /** The Lease's namespace; by default the client's. */
  namespace?: string | undefined;
  /**
   * What the Lease shows as its holder; by default the host's name and a UUID. A process that restarts with the same
   * identity still waits for the Lease.
   */
  identity?: string | undefined;
  /**
   * How long others wait after the last renewal that they saw; 15 seconds by default. It is rounded up to whole
   * seconds, and is at least two.
   */
  leaseMs?: number | undefined;
  /** How long the leader goes on without a renewal; by default two thirds of `leaseMs`. */
  renewDeadlineMs?: number | undefined;
  /**
   * The time between attempts to take or renew the Lease, and so the longest wait after a release. By default it is a
   * fifth of `renewDeadlineMs`.
   */
  retryMs?: number | undefined;
}

export const leaseOptionNames: (keyof LeaseOptions)[] = [
  "name",
  "namespace",
  "identity",
  "leaseMs",
  "renewDeadlineMs",
  "retryMs",
];

export type LeaseSettings = { [Key in keyof LeaseOptions]-?: NonNullable<LeaseOptions[Key]> };

/** The checks are those of `NewLeaderElector` in client-go's tools/leaderelection/leaderelection.go. */
export function leaseSettings(options: LeaseOptions, defaultNamespace: string): LeaseSettings {
  const {
    name,
    namespace = defaultNamespace,
    identity = `${hostname()}_${randomUUID()}`,
    leaseMs = 15_000,
    renewDeadlineMs = Math.round((leaseMs * 2) / 3),
    retryMs = Math.round(renewDeadlineMs / 5),
  } = options;
  if (typeof name !== "string" || !isDnsSubdomain(name)) {
    throw new KubewireError(`a Lease's name must be a DNS name such as "site-operator", got ${JSON.stringify(name)}`);
  }
  if (typeof identity !== "string" || !identity) throw new KubewireError("identity must be text that is not empty");
  for (const [option, ms] of Object.entries({ leaseMs, renewDeadlineMs, retryMs })) checkCount(option, ms);
  if (leaseMs <= renewDeadlineMs) throw new KubewireError("leaseMs must be longer than renewDeadlineMs");
  if (renewDeadlineMs <= 1.2 * retryMs)
    throw new KubewireError("renewDeadlineMs must be longer than 1.2 times retryMs");
  return { name, namespace, identity, leaseMs, renewDeadlineMs, retryMs };
}
