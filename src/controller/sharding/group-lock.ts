// The manager's own Lease, held jointly by all the replicas that have the same number of shards. A replica with another
// number, or without shards, finds it taken, so two ways of dividing the work never run at once. An annotation lists
// the members with their shards, and each member works only while its own entry is fresh.
import { Lease } from "kubewire/coordination/v1";
import { KubewireError } from "kubewire/runtime";
import type { Client } from "../../client/client.js";
import { retry } from "../../core/async/retry.js";
import { isAlreadyExists, isConflict } from "../../client/errors.js";
import {
  claimedSpec,
  createHolderWatch,
  leaseSecondsOf,
  releasedSpec,
  requestTimeoutOf,
  termFromNow,
  type Lock,
  type Term,
} from "../election/lock.js";
import type { LeaseSettings } from "../election/settings.js";
import { rebalanced, type Members } from "./assignment.js";

const membersAnnotation = "kubewire.dev/members";

export interface GroupLock extends Lock {
  /** From the next renewal on, this replica is given no shards. */
  leave(): void;
  /** Whether a replica was a member and no longer is. It has then stopped working, so its other Leases are free. */
  hasLeft(identity: string): boolean;
}

function membersOf({ metadata }: Lease): Members {
  try {
    return JSON.parse(metadata?.annotations?.[membersAnnotation] ?? "{}") as Members;
  } catch (cause) {
    throw new KubewireError(`the annotation ${membersAnnotation} of the Lease ${metadata?.name} is not JSON`, {
      cause,
    });
  }
}

/** `onAssigned` gets this replica's shards after each read or write of the Lease. */
export function createGroupLock(
  client: Client,
  settings: LeaseSettings,
  count: number,
  onAssigned: (shards: number[]) => void,
): GroupLock {
  const { name, namespace, identity, retryMs } = settings;
  const leases = client.resource(Lease, { namespace });
  const group = `${count} shards`;
  const leaseSeconds = leaseSecondsOf(settings);
  const timeoutMs = requestTimeoutOf(settings);
  const watchHolder = createHolderWatch(leaseSeconds);
  /** When each member's entry was last seen to change, by our own clock. */
  const seen = new Map<string, { renewTime: string; at: number }>();
  const departed = new Set<string>();
  let last: { term: Term; writtenAt: number } | undefined;
  let isLeaving = false;

  const isGroups = (lease: Lease | undefined): lease is Lease => lease?.spec?.holderIdentity === group;

  /** The members whose entries have not expired. */
  function liveMembers(lease: Lease): Members {
    const [members, now] = [membersOf(lease), performance.now()];
    for (const other of seen.keys()) if (!(other in members) && seen.delete(other)) departed.add(other);
    for (const [other, { renewTime }] of Object.entries(members)) {
      // A replica that was dropped before it began to work joins again under the same identity.
      departed.delete(other);
      if (seen.get(other)?.renewTime !== renewTime) seen.set(other, { renewTime, at: now });
    }
    const live = Object.entries(members).filter(
      ([other, member]) => now < seen.get(other)!.at + member.leaseSeconds * 1000,
    );
    return Object.fromEntries(live);
  }

  /** Each write requires the version that was read, so no member's change is lost. */
  function write(
    lease: Lease | undefined,
    spec: Lease["spec"],
    members: Members,
    signal?: AbortSignal,
  ): Promise<Lease> {
    const annotations = { ...lease?.metadata?.annotations, [membersAnnotation]: JSON.stringify(members) };
    const next = { ...lease, metadata: { ...lease?.metadata, name, annotations }, spec };
    return lease ? leases.replace(next, { signal, timeoutMs }) : leases.create(next, { signal, timeoutMs });
  }

  async function writeOwnEntry(lease: Lease | undefined, others: Members, signal?: AbortSignal): Promise<Term> {
    const [writtenAt, { term, renewTime }] = [performance.now(), termFromNow(settings)];
    const own = { shards: others[identity]?.shards ?? [], leaseSeconds, renewTime, isLeaving: isLeaving || undefined };
    const members = rebalanced({ ...others, [identity]: own }, count);
    const spec = claimedSpec(lease, isGroups(lease), {
      holderIdentity: group,
      // Outsiders must wait for the member with the longest lease.
      leaseDurationSeconds: Math.max(...Object.values(members).map((member) => member.leaseSeconds)),
      acquireTime: isGroups(lease) ? lease.spec?.acquireTime : renewTime,
      renewTime,
    });
    liveMembers(await write(lease, spec, members, signal));
    last = { term, writtenAt };
    onAssigned(members[identity]!.shards);
    return term;
  }

  /** Reads the Lease and acts on it, and starts over if another member has written in between. */
  const withLease = <T>(signal: AbortSignal | undefined, act: (lease: Lease | undefined) => Promise<T>): Promise<T> =>
    retry(async () => act(await leases.getIfExists(name, { signal, timeoutMs })), {
      attempts: 8,
      firstDelayMs: 5,
      shouldRetry: (error) => isConflict(error) || isAlreadyExists(error),
      signals: [signal],
    });

  return {
    acquire: (signal) =>
      withLease(signal, async (lease) => {
        const taken = watchHolder(lease);
        if (isGroups(lease)) return writeOwnEntry(lease, liveMembers(lease), signal);
        return performance.now() < taken.freeAt ? taken : writeOwnEntry(lease, {}, signal);
      }),
    renew: (signal) =>
      withLease(signal, async (lease) => {
        if (!isGroups(lease)) return undefined;
        const members = liveMembers(lease);
        const own = members[identity];
        if (!own) return undefined;
        const hasExpired = Object.keys(members).length < seen.size;
        const isDue = performance.now() - last!.writtenAt >= retryMs || isLeaving !== Boolean(own.isLeaving);
        if (isDue || hasExpired) return writeOwnEntry(lease, members, signal);
        onAssigned(own.shards);
        return last!.term;
      }),
    release: () =>
      withLease(AbortSignal.timeout(timeoutMs), async (lease) => {
        if (!isGroups(lease) || !(identity in membersOf(lease))) return;
        const { [identity]: _, ...others } = liveMembers(lease);
        const spec = Object.keys(others).length > 0 ? lease.spec : releasedSpec(lease);
        await write(lease, spec, rebalanced(others, count));
      }),
    leave: () => void (isLeaving = true),
    hasLeft: (other) => departed.has(other),
  };
}
