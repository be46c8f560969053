// Makes certificates. This is the only file that loads the X.509 library, which needs the polyfill first.
import "reflect-metadata";
import { KeyObject, type webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";

/** A server's certificate and key, with the authority that signed them, all in PEM. */
export interface Issued {
  cert: string;
  key: string;
  authority: string;
}

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/** The API server's clock may be behind ours. */
const backdatingMs = 3_600_000;

/**
 * Makes a new authority, and with it one certificate for the hosts. The authority's key is thrown away, so nobody can
 * ever sign a second certificate with it.
 */
export async function issueCertificate(name: string, hosts: readonly string[], lifetimeMs: number): Promise<Issued> {
  const newKeys = (): Promise<CryptoKeyPair> => crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const [authorityKeys, serverKeys] = await Promise.all([newKeys(), newKeys()]);
  const common = {
    notBefore: new Date(Date.now() - backdatingMs),
    notAfter: new Date(Date.now() + lifetimeMs),
    signingAlgorithm: algorithm,
    signingKey: authorityKeys.privateKey,
    // Authorities share a bundle during a renewal, and a verifier tells them apart by name.
    issuer: [{ O: [name] }, { CN: [`authority ${crypto.randomUUID()}`] }] as x509.JsonName,
  };
  const authority = await x509.X509CertificateGenerator.create({
    ...common,
    subject: common.issuer,
    publicKey: authorityKeys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(authorityKeys.publicKey),
    ],
  });
  const cert = await x509.X509CertificateGenerator.create({
    ...common,
    subject: [{ CN: [name] }],
    publicKey: serverKeys.publicKey,
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(
        hosts.map((value): x509.JsonGeneralName => ({ type: isIP(value) ? "ip" : "dns", value })),
      ),
      await x509.AuthorityKeyIdentifierExtension.create(authorityKeys.publicKey),
    ],
  });
  const key = KeyObject.from(serverKeys.privateKey as webcrypto.CryptoKey).export({ type: "pkcs8", format: "pem" });
  return { cert: `${cert.toString("pem")}\n`, key: `${key}`, authority: `${authority.toString("pem")}\n` };
}
