// Keeps the manager's own certificate valid and trusted. Every replica does this, since a leader is elected only after
// its caches have synced, which may need the conversion webhook.
//
// A new certificate comes with a new authority, and takes over in steps so that no call fails:
// 1. It is written to the Secret.
// 2. Its authority is added to each `caBundle`, beside the old ones.
// 3. When the API servers have had time to notice, each replica serves it.
// 4. Much later, the old authorities are removed.
import { Secret } from "kubewire/core/v1";
import type { Client } from "../../client/client.js";
import { isTransient } from "../../client/errors.js";
import type { Logger } from "../logger.js";
import { runOnChange, type NamedObject } from "../on-change.js";
import type { Part } from "../parts.js";
import { adviseOnRights, type Right } from "../rbac.js";
import type { KeyPair } from "../serving/certificate.js";
import { certificateSecretName, serviceHost, serviceName, type Installation } from "../serving/names.js";
import type { Route } from "../serving/routes.js";
import { readRegistration, registrationsOf, writeBundles, type Caller, type Registration } from "./registrations.js";
import { msUntilRenewal, newestCertificate, type CertificateContext, type StoredCertificate } from "./secret.js";

const defaultLifetimeMs = 365 * 24 * 3_600_000;

/** The waits before steps 3 and 4. Both shrink with a short lifetime, so that they end before the old certificate does. */
const delaysFor = (lifetimeMs: number): { serveAfterMs: number; retireAfterMs: number } => ({
  serveAfterMs: Math.min(5000, lifetimeMs / 12),
  retireAfterMs: Math.min(600_000, lifetimeMs / 3),
});

/** Timers stand still while a machine is suspended, so the date is checked at least this often. */
const longestWaitMs = 3_600_000;

const secretOf = (installation: Installation): NamedObject => ({
  kind: Secret,
  name: certificateSecretName(installation),
});

/** The rights that the keeper needs. Each is limited to one object. */
export function certificateRights(routes: readonly Route[], installation: Installation): Right[] {
  const rightTo = ({ kind, name }: NamedObject): Right => ({
    kind,
    names: [name],
    namespace: installation.namespace,
    verbs: ["get", "list", "watch", "patch", ...(kind === Secret ? (["create"] as const) : [])],
  });
  return [secretOf(installation), ...registrationsOf(routes, installation)].map(rightTo);
}

/** Gives a function that takes whichever steps are due, and tells when the next one is. */
function createRenewal(
  context: CertificateContext,
  objects: NamedObject[],
  serve: (pair: KeyPair) => void,
): () => Promise<number> {
  const { installation, lifetimeMs, log } = context;
  const { serveAfterMs, retireAfterMs } = delaysFor(lifetimeMs);
  const usualHosts = [serviceHost({ ...installation, name: serviceName(installation) }), "localhost", "127.0.0.1"];
  const missing = new Set<NamedObject>();
  let serving: StoredCertificate | undefined;
  /** When this replica first saw an authority in every bundle. */
  let published: { authority: string; at: number } | undefined;
  /** The authority whose predecessors were removed. That is done once, so that nobody who shares a bundle is fought. */
  let alone: string | undefined;

  async function read(object: NamedObject): Promise<Registration[]> {
    const registration = await readRegistration(context, object);
    // It is not made again: deleting it is how an administrator turns a webhook off.
    if (!registration && !missing.has(object)) {
      log.warn("the webhooks are not registered; apply the manifests", { kind: object.kind.kind, name: object.name });
    }
    missing[registration ? "delete" : "add"](object);
    return registration ? [registration] : [];
  }

  return async () => {
    // One broken registration must not hold up the repair of the others.
    const failures: unknown[] = [];
    const note = (error: unknown): [] => (failures.push(error), []);
    // These are read before the Secret, so a write that does not conflict never puts back an older authority.
    const registrations = (await Promise.all(objects.map((object) => read(object).catch(note)))).flat();
    const callers = registrations.flatMap(({ callers }) => callers);
    const newest = await newestCertificate(context, [...usualHosts, ...callers.map(({ host }) => host)]);

    /** Negative until the newest authority is in every bundle. */
    const publishedForMs = (): number =>
      published?.authority === newest.authority ? performance.now() - published.at : -1;
    const isRetiring = alone !== newest.authority && publishedForMs() >= retireAfterMs;
    function wanted({ authorities }: Caller): string[] {
      if (authorities.includes(newest.authority)) return isRetiring ? [newest.authority] : authorities;
      return [...new Set([newest.authority, (serving ?? newest).authority, ...authorities])];
    }
    await Promise.all(registrations.map((registration) => writeBundles(context, registration, wanted).catch(note)));
    if (failures.length === 0 && publishedForMs() < 0)
      published = { authority: newest.authority, at: performance.now() };

    const isUsable = ({ authority, expiresAt }: StoredCertificate): boolean =>
      expiresAt > Date.now() && callers.every((caller) => wanted(caller).includes(authority));
    const ageMs = publishedForMs();
    if (serving ? ageMs >= serveAfterMs || !isUsable(serving) : ageMs >= 0) serve((serving = newest));
    if (failures.length > 0) throw failures[0];
    if (isRetiring) alone = newest.authority;
    if (ageMs < serveAfterMs) return serveAfterMs - ageMs;
    const untilRetiringMs = alone === newest.authority ? Infinity : retireAfterMs - ageMs;
    return Math.min(untilRetiringMs, msUntilRenewal(newest, lifetimeMs), longestWaitMs);
  };
}

interface KeeperOptions {
  client: Client;
  /** The manager's. */
  name: string;
  routes: readonly Route[];
  lifetimeMs: number | undefined;
  log: Logger;
}

/** A part that is ready once there is a certificate which the API server trusts. `current` gives the one to serve. */
export function certificateKeeper(options: KeeperOptions): Part & { current(): KeyPair } {
  const { client, name, routes, lifetimeMs = defaultLifetimeMs, log } = options;
  const installation = { name, namespace: client.namespace };
  let current: KeyPair | undefined;

  function onError(error: unknown): void {
    if (!current && !isTransient(error))
      adviseOnRights(error, "connect with the namespace where the operator is installed");
    log.warn("cannot keep the certificate up to date, and will try again", { error });
  }

  return {
    name: "the keeper of the certificate",
    current: () => current!,
    run(signal, ready) {
      const context = { client, installation, lifetimeMs, fieldManager: `${name}-certificates`, log, signal };
      const registrations = registrationsOf(routes, installation);
      const work = createRenewal(context, registrations, (pair) => {
        current = pair;
        ready();
      });
      return runOnChange({ client, objects: [secretOf(installation), ...registrations], work, onError }, signal);
    },
  };
}
