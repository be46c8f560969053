import { createPrivateKey, X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";
import { KubewireError } from "kubewire/runtime";

/**
 * Where the webhook server's certificate comes from.
 *
 * Without files, the manager makes its own authority and certificate, for the hosts that the registrations call. All
 * replicas share them through a Secret. The authority's key is never stored. A renewal goes in steps, so that no call
 * fails:
 *
 * 1. One replica writes a new certificate, with a new authority, to the Secret.
 * 2. The new authority is added to each `caBundle`.
 * 3. Five seconds later, each replica serves the new certificate.
 * 4. Ten minutes later, the old authority is removed.
 *
 * A deleted or damaged Secret starts a renewal. If `kubectl replace` removes a `caBundle`, calls fail for a moment,
 * until the manager puts it back. A deleted webhook configuration only causes a warning, since deleting it is how an
 * administrator turns a webhook off.
 *
 * If the manager may not write one of these objects at the start, `run` rejects. Later, it logs a warning, keeps
 * serving and retries.
 */
export interface CertificateOptions {
  /**
   * The path of a certificate in PEM. The files are read again every second, so a renewed pair needs no restart.
   * Without files, the manager makes and renews a certificate of its own.
   */
  certFile?: string | undefined;
  /** The path of the certificate's private key, in PEM. */
  keyFile?: string | undefined;
  /** How long a certificate that the manager makes is valid; a year by default. It is renewed when a third is left. */
  certificateLifetimeMs?: number | undefined;
  /**
   * If given, callers must present a certificate that this authority signed. `manifests` does not mount this file, so
   * add a volume for it to the Deployment.
   */
  clientCaFile?: string | undefined;
}

export interface KeyPair {
  cert: string;
  key: string;
}

export interface Certificate extends KeyPair {
  /** The authority of callers. */
  ca: string | undefined;
}

/** X.509 counts whole seconds, and a renewal needs a few of them. */
const shortestLifetimeMs = 10_000;

const longestLifetimeMs = 100 * 365 * 24 * 3_600_000;

export const hasFiles = ({ certFile, keyFile }: CertificateOptions): boolean =>
  certFile !== undefined || keyFile !== undefined;

export function checkCertificateOptions(options: CertificateOptions): void {
  const { certFile, keyFile, certificateLifetimeMs: lifetimeMs } = options;
  // Node's errors quote a path, which must not turn out to be the key itself.
  const isPath = (path: unknown): boolean => typeof path === "string" && !path.includes("-----BEGIN");
  if (hasFiles(options) && ![certFile, keyFile].every(isPath)) {
    throw new KubewireError("webhooks.certFile and webhooks.keyFile must be the paths of PEM files");
  }
  if (lifetimeMs === undefined) return;
  if (hasFiles(options)) throw new KubewireError("webhooks.certificateLifetimeMs does not apply to files");
  if (!(typeof lifetimeMs === "number" && lifetimeMs >= shortestLifetimeMs && lifetimeMs <= longestLifetimeMs)) {
    throw new KubewireError(`webhooks.certificateLifetimeMs must be from 10 seconds to 100 years, got ${lifetimeMs}`);
  }
}

/**
 * Reads the files, of which `ownPair` replaces the certificate and the key. Gives `current` itself if nothing changed.
 * Throws on a pair that is half written or does not match.
 */
export async function readCertificate(
  { certFile, keyFile, clientCaFile }: CertificateOptions,
  ownPair: KeyPair | undefined,
  current?: Certificate,
): Promise<Certificate> {
  try {
    const { cert, key } = ownPair ?? { cert: await readFile(certFile!, "utf8"), key: await readFile(keyFile!, "utf8") };
    const ca = clientCaFile === undefined ? undefined : await readFile(clientCaFile, "utf8");
    if (cert === current?.cert && key === current.key && ca === current.ca) return current;
    if (!new X509Certificate(cert).checkPrivateKey(createPrivateKey(key)))
      throw new Error("the key is another certificate's");
    // With an empty authority, Node would trust the public ones.
    if (ca !== undefined && !ca.includes("-----BEGIN CERTIFICATE"))
      throw new Error(`${clientCaFile} has no certificate`);
    createSecureContext({ cert, key, ca });
    return { cert, key, ca };
  } catch (error) {
    const source = ownPair ? "the manager's own certificate" : `${certFile} and ${keyFile}`;
    throw new KubewireError(`cannot serve with ${source}: ${(error as Error).message}`);
  }
}
