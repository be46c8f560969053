import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as tls from "node:tls";

/** Where systems keep their authorities, as `certFiles` in Go's crypto/x509/root_linux.go lists them. */
const bundles = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/pki/tls/cacert.pem",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

function orEmpty<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

/** The certificate authorities to trust when none is given: the system's, and those that Node itself trusts. */
export function systemAuthorities(): string[] {
  const { SSL_CERT_FILE: file, SSL_CERT_DIR: folders = "", NODE_EXTRA_CA_CERTS: extra = [] } = process.env;
  const inFolders = folders
    .split(":")
    .flatMap((folder) => orEmpty(() => readdirSync(folder).map((name) => join(folder, name))));
  const texts = [file || bundles, inFolders, extra]
    .flat()
    .flatMap((path) => orEmpty(() => [readFileSync(path, "latin1")]));
  // From Node 22.15 on, this reads the stores of macOS and Windows.
  const inStore = (tls as { getCACertificates?(type: string): string[] }).getCACertificates?.("system") ?? [];
  const all = [...texts, ...inStore, ...tls.rootCertificates].join("\n");
  const certificates = all.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  // Parsing one takes a quarter of a millisecond, and most are listed in several places.
  return [...new Map(certificates.map((pem) => [pem.replace(/\s/g, ""), pem])).values()];
}
