// The Secret through which all replicas agree on the newest certificate.
import { createPrivateKey, X509Certificate } from "node:crypto";
import { Secret } from "kubewire/core/v1";
import type { Client } from "../../client/client.js";
import { mapValues } from "../../core/objects/values.js";
import type { Logger } from "../logger.js";
import { certificateSecretName, labelsOf, type Installation } from "../serving/names.js";
import type { Issued } from "./issue.js";

export interface StoredCertificate extends Issued {
  hosts: string[];
  /** In milliseconds since 1970. */
  expiresAt: number;
}

/** What reading and writing the certificate and the bundles takes. */
export interface CertificateContext {
  client: Client;
  installation: Installation;
  lifetimeMs: number;
  fieldManager: string;
  log: Logger;
  signal: AbortSignal;
}

/** A certificate is renewed when a third of its lifetime is left. */
export const msUntilRenewal = ({ expiresAt }: StoredCertificate, lifetimeMs: number): number =>
  expiresAt - lifetimeMs / 3 - Date.now();

/** Undefined if the Secret is empty, or if someone has damaged it. */
function certificateIn({ data = {} }: Secret): StoredCertificate | undefined {
  const text = (name: string): string => Buffer.from(data[name] ?? "", "base64").toString();
  try {
    const [cert, authority] = [new X509Certificate(text("tls.crt")), new X509Certificate(text("ca.crt"))];
    const key = text("tls.key");
    if (!cert.checkPrivateKey(createPrivateKey(key)) || !cert.verify(authority.publicKey)) return undefined;
    const hosts = text("hosts").split("\n").filter(Boolean);
    return { cert: `${cert}`, key, authority: `${authority}`, hosts, expiresAt: Date.parse(cert.validTo) };
  } catch {
    return undefined;
  }
}

/**
 * Gives the Secret's certificate, after replacing it if it is missing, is due for renewal or lacks one of the hosts.
 * Throws a conflict if another replica replaced it first.
 */
export async function newestCertificate(context: CertificateContext, hosts: string[]): Promise<StoredCertificate> {
  const { client, installation, lifetimeMs, fieldManager, log, signal } = context;
  const secrets = client.resource(Secret);
  const name = certificateSecretName(installation);
  // A role can limit an apply to one name, which it cannot do for a create.
  const secret =
    (await secrets.getIfExists(name, { signal })) ??
    (await secrets.apply({ metadata: { name, labels: labelsOf(installation) } }, { fieldManager, signal }));
  const stored = certificateIn(secret);
  const isFresh = stored !== undefined && msUntilRenewal(stored, lifetimeMs) > 0;
  if (isFresh && hosts.every((host) => stored.hosts.includes(host))) return stored;

  // During an upgrade, replicas may want different hosts. They would take turns to replace each other's certificate.
  const allHosts = [...new Set([...hosts, ...(isFresh ? stored.hosts : [])])];
  const { issueCertificate } = await import("./issue.js");
  const { cert, key, authority } = await issueCertificate(installation.name, allHosts, lifetimeMs);
  const data = mapValues({ "tls.crt": cert, "tls.key": key, "ca.crt": authority, hosts: allHosts.join("\n") }, (text) =>
    Buffer.from(text).toString("base64"),
  );
  const metadata = { resourceVersion: secret.metadata.resourceVersion };
  await secrets.patch(name, { merge: { metadata, data } }, { fieldManager, signal });
  log.info("made a new certificate", { secret: name, hosts: allHosts });
  return certificateIn({ data })!;
}
