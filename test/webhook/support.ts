import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Webhook } from "kubewire/webhook";
import type { Cluster } from "../support/cluster.js";

export const post = (webhook: Webhook, body: BodyInit, init: RequestInit = {}) =>
  webhook(
    new Request("https://localhost/", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body,
      ...init,
    }),
  );

/** The API server's own certificate is good for any server on 127.0.0.1. */
export function loopbackTls({ caFile: certFile }: Pick<Cluster, "caFile">) {
  const keyFile = join(dirname(certFile), "apiserver.key");
  return { certFile, keyFile, cert: readFileSync(certFile, "utf8"), key: readFileSync(keyFile, "utf8") };
}

export const registration = (name: string, url: string, ca: string, rule: object, more = {}): any => ({
  metadata: { name },
  webhooks: [
    {
      name: `${name}.example.com`,
      clientConfig: { url, caBundle: btoa(ca) },
      rules: [{ apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], ...rule }],
      sideEffects: "None",
      admissionReviewVersions: ["v1"],
      timeoutSeconds: 30,
      ...more,
    },
  ],
});
