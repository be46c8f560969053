// For a manager that reads its certificate from files: where the files come from, and how the pod gets them.
import { posix } from "node:path";
import type { Volume, VolumeMount } from "kubewire/core/v1";
import { KubewireError } from "kubewire/runtime";
import { groupBy } from "../../core/objects/values.js";
import type { CertificateOptions } from "../serving/certificate.js";
import type { Installation } from "../serving/names.js";
import type { CertManagerManifest } from "./types.js";

export interface Mount {
  volume: Volume;
  mount: VolumeMount;
}

/** Mounts the Secret so that its keys appear at the two paths. It mounts folders, since single files are never renewed. */
export function certificateMounts({ certFile, keyFile }: CertificateOptions, secretName: string): Mount[] {
  const files = Object.entries({ "tls.crt": certFile!, "tls.key": keyFile! });
  if (!files.every(([, file]) => posix.isAbsolute(file) && posix.dirname(file) !== "/")) {
    throw new KubewireError("to be mounted, webhooks.certFile and keyFile need absolute paths such as /certs/tls.crt");
  }
  return groupBy(files, ([, file]) => posix.dirname(file)).map(([mountPath, inFolder], index) => {
    const name = `certificate-${index}`;
    const items = inFolder.map(([key, file]) => ({ key, path: posix.basename(file) }));
    return { volume: { name, secret: { secretName, items } }, mount: { name, mountPath, readOnly: true } };
  });
}

/** What makes cert-manager issue a certificate for the host, and fill in each `caBundle`. */
export function fromCertManager(
  { name, namespace }: Installation,
  host: { dnsNames: string[] } | { ipAddresses: string[] },
): { objects: CertManagerManifest[]; secretName: string; annotations: Record<string, string> } {
  const common = { apiVersion: "cert-manager.io/v1", metadata: { name, namespace } } as const;
  const secretName = `${name}-tls`;
  return {
    objects: [
      { ...common, kind: "Issuer", spec: { selfSigned: {} } },
      { ...common, kind: "Certificate", spec: { secretName, ...host, issuerRef: { kind: "Issuer", name } } },
    ],
    secretName,
    annotations: { "cert-manager.io/inject-ca-from": `${namespace}/${name}` },
  };
}
