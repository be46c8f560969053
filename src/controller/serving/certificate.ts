import { createPrivateKey, X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";
import { KubewireError } from "kubewire/runtime";

export interface CertificateFiles {
  /** PEM. The files are read again every second, so a renewed pair needs no restart. */
  certFile: string;
  /** The path of the certificate's private key, in PEM. */
  keyFile: string;
  /** If given, callers must present a certificate that this authority signed. */
  clientCaFile?: string | undefined;
}

export interface Certificate {
  cert: string;
  key: string;
  ca: string | undefined;
}

/** Gives `current` itself if nothing changed. Throws on a pair that is half written or does not match. */
export async function readCertificate(
  { certFile, keyFile, clientCaFile }: CertificateFiles,
  current?: Certificate,
): Promise<Certificate> {
  // Node's errors quote a path, which must not turn out to be the key itself.
  if (![certFile, keyFile].every((path) => typeof path === "string" && !path.includes("-----BEGIN"))) {
    throw new KubewireError("webhooks.certFile and webhooks.keyFile must be the paths of PEM files");
  }
  try {
    const [cert, key] = await Promise.all([readFile(certFile, "utf8"), readFile(keyFile, "utf8")]);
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
    throw new KubewireError(`cannot serve with ${certFile} and ${keyFile}: ${(error as Error).message}`);
  }
}
