// Reads and writes of one Lease. The record is that of `tryAcquireOrRenew` and `release` in client-go's
// tools/leaderelection/leaderelection.go. Every time that decides anything is `performance.now()`.
import { Lease, type LeaseSpec } from "kubewire/coordination/v1";
import type { Client } from "../../client/client.js";
import { isAlreadyExists, isConflict, isNotFound } from "../../client/errors.js";
import type { LeaseSettings } from "./settings.js";

/** What one successful write grants. */
export interface Term {
  /** When to stop leading. */
  deadline: number;
  /** The earliest that anyone else can start. */
  expiresAt: number;
}

/** Another candidate has the Lease, or had it when it was deleted. */
export interface Taken {
  holder: string | undefined;
  freeAt: number;
}

export interface Lock {
  acquire(signal: AbortSignal | undefined): Promise<Term | Taken>;
  /** Gives undefined if the Lease has passed to someone else. */
  renew(signal: AbortSignal): Promise<Term | undefined>;
  /** Does nothing if the Lease is not ours. */
  release(): Promise<void>;
}

/** The least time between our deadline and anyone else's start. */
const marginMs = 100;

/** With one second, client-go could take the Lease between two renewals; see `termFromNow`. */
export const leaseSecondsOf = ({ leaseMs }: LeaseSettings): number => Math.max(2, Math.ceil(leaseMs / 1000));

/** One dead connection must not use up the whole deadline. */
export const requestTimeoutOf = ({ renewDeadlineMs }: LeaseSettings): number => Math.ceil(renewDeadlineMs / 2);

/** What a write that is sent now grants if it succeeds, and the `renewTime` for it. */
export function termFromNow(settings: LeaseSettings): { term: Term; renewTime: string } {
  const [sentAt, now] = [performance.now(), new Date()];
  // client-go compares records with their times cut to seconds, so it may count from an earlier write in this second.
  const expiresAt = sentAt - now.getUTCMilliseconds() + leaseSecondsOf(settings) * 1000;
  const deadline = Math.min(sentAt + settings.renewDeadlineMs, expiresAt - marginMs);
  return { term: { deadline, expiresAt }, renewTime: now.toISOString() };
}

/** The Lease's record with a claim written into it. */
export const claimedSpec = (lease: Lease | undefined, isRenewal: boolean, claim: LeaseSpec): LeaseSpec => ({
  ...lease?.spec,
  ...claim,
  leaseTransitions: (lease?.spec?.leaseTransitions ?? 0) + (lease && !isRenewal ? 1 : 0),
});

/** The Lease's record with no holder. */
export function releasedSpec({ spec }: Lease): LeaseSpec {
  const now = new Date().toISOString();
  return { ...spec, holderIdentity: "", leaseDurationSeconds: 1, acquireTime: now, renewTime: now };
}

/**
 * Gives a function that takes each reading of a Lease, and tells when the Lease is free. Only a change of the record
 * counts, never the times in it. Deleting a Lease does not stop its holder.
 */
export function createHolderWatch(defaultSeconds: number): (lease: Lease | undefined) => Taken {
  let seen: Taken & { record?: string | undefined; heldMs: number } = { holder: undefined, freeAt: 0, heldMs: 0 };
  return (lease) => {
    const record = JSON.stringify(lease?.spec);
    if (record === seen.record) return seen;
    const holder = lease?.spec?.holderIdentity || undefined;
    const heldMs = !lease ? seen.heldMs : holder ? (lease.spec?.leaseDurationSeconds ?? defaultSeconds) * 1000 : 0;
    return (seen = { record, holder, heldMs, freeAt: performance.now() + heldMs });
  };
}

/** `hasStopped` may know that a holder has stopped, so that its Lease need not be waited out. */
export function createLock(client: Client, settings: LeaseSettings, hasStopped?: (holder: string) => boolean): Lock {
  const { name, namespace, identity } = settings;
  const leases = client.resource(Lease, { namespace });
  const leaseDurationSeconds = leaseSecondsOf(settings);
  const timeoutMs = requestTimeoutOf(settings);
  const watchHolder = createHolderWatch(leaseDurationSeconds);
  /** Tells our claim from that of another process that was given the same identity. */
  let acquireTime: string | undefined;
  let written: Lease | undefined;

  const isOurs = (lease: Lease | undefined): boolean =>
    lease?.spec?.holderIdentity === identity &&
    Date.parse(lease.spec.acquireTime ?? "") === Date.parse(acquireTime ?? "");

  /** The write carries the version that was read, so only one candidate's succeeds. */
  async function write(lease: Lease | undefined, signal: AbortSignal | undefined): Promise<Term> {
    const { term, renewTime } = termFromNow(settings);
    const spec = claimedSpec(lease, isOurs(lease), {
      holderIdentity: identity,
      leaseDurationSeconds,
      acquireTime,
      renewTime,
    });
    const options = { signal, timeoutMs };
    written = await (lease
      ? leases.replace({ ...lease, spec }, options)
      : leases.create({ metadata: { name }, spec }, options));
    return term;
  }

  return {
    async acquire(signal) {
      const lease = await leases.getIfExists(name, { signal, timeoutMs });
      const taken = watchHolder(lease);
      // It can be ours already if the reply to the last attempt was lost.
      if (!isOurs(lease)) {
        if (performance.now() < taken.freeAt && !(taken.holder && hasStopped?.(taken.holder))) return taken;
        acquireTime = new Date().toISOString();
      }
      try {
        return await write(lease, signal);
      } catch (error) {
        if (!isConflict(error) && !isAlreadyExists(error)) throw error;
        acquireTime = undefined;
        return { holder: undefined, freeAt: Infinity };
      }
    },
    async renew(signal) {
      try {
        return await write(written, signal);
      } catch (error) {
        if (!isConflict(error) && !isNotFound(error)) throw error;
      }
      const lease = await leases.getIfExists(name, { signal, timeoutMs });
      return lease && !isOurs(lease) ? undefined : write(lease, signal);
    },
    async release() {
      if (!acquireTime) return;
      const notOurs = Symbol();
      const clear = (lease: Lease): void => {
        if (!isOurs(lease)) throw notOurs;
        lease.spec = releasedSpec(lease);
      };
      await leases.update(name, clear, { signal: AbortSignal.timeout(timeoutMs) }).catch((error: unknown) => {
        if (error !== notOurs && !isNotFound(error)) throw error;
      });
    },
  };
}
