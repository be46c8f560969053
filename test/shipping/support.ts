import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect as connectTls } from "node:tls";
import { connect, type Client } from "kubewire/client";
import { ServiceAccount } from "kubewire/core/v1";
import { defineCrd } from "kubewire/crd";
import { createConversionWebhook } from "kubewire/webhook";
import { toYaml } from "kubewire/yaml";
import { onTestFinished } from "vitest";
import { z } from "zod";
import type { SharedCluster } from "../support/shared-cluster.js";

export const host = "127.0.0.1";

export const newName = () => `ship-${randomUUID().slice(0, 8)}`;

/** A kind in a group of its own, whose field `size` became `replicas`. It comes with its CRD at later stages too. */
export function newKind() {
  const names = { group: `${newName()}.example.com`, kind: "Box", plural: "boxes", scope: "Namespaced" } as const;
  const note = z.string().optional();
  const versions = {
    v1: { spec: z.object({ size: z.int(), note }) },
    v2: { spec: z.object({ replicas: z.int(), note }) },
  };
  const defined = defineCrd({ ...names, versions, storage: "v1", conversion: "Webhook" });
  const { v1: V1, v2: V2 } = defined.versions;
  const conversion = createConversionWebhook({
    hub: V2,
    versions: [V1, V2],
    converters: {
      v1: {
        toHub: ({ spec }) => ({ spec: { replicas: spec?.size, note: spec?.note } }),
        fromHub: ({ spec }) => ({ spec: { size: spec?.replicas, note: spec?.note } }),
      },
    },
  });
  const storingV2 = defineCrd({ ...names, versions, storage: "v2", conversion: "Webhook" }).crd;
  const onlyV2 = defineCrd({ ...names, versions: { v2: versions.v2 } }).crd;
  return { V1, V2, conversion, crd: defined.crd, storingV2, onlyV2 };
}

export function kubectlWith(cluster: SharedCluster, objects: object[], ...args: string[]) {
  const file = join(cluster.folder, `${newName()}.yaml`);
  writeFileSync(file, toYaml(...objects));
  return cluster.kubectl(...args, "--validate=false", "-f", file);
}

/** A client with nothing but the token of a service account in the administrator's namespace. */
export async function clientOfAccount(cluster: SharedCluster, admin: Client, account: string) {
  const { token } = (await admin.resource(ServiceAccount).createToken(account)).status;
  const client = await connect({
    server: cluster.url,
    tls: { caFile: cluster.caFile },
    token,
    namespace: admin.namespace,
  });
  onTestFinished(() => client.close());
  return client;
}

/** The certificate that a loopback port serves, in base64 of PEM as a Secret holds it. */
export async function servedAt(port: number) {
  const socket = connectTls({ host, port, rejectUnauthorized: false });
  await once(socket, "secureConnect");
  const pem = `${socket.getPeerX509Certificate()}`;
  socket.destroy();
  return btoa(pem);
}

/** Calls `call` over and over, until the returned function is called, which gives the failures. */
export function keepCalling(call: () => Promise<unknown>) {
  const failures: string[] = [];
  let isStopped = false;
  const ended = (async () => {
    do {
      await call().catch((error) => failures.push(`${error}`));
      await new Promise((resolve) => setTimeout(resolve, 50));
    } while (!isStopped);
  })();
  async function stop() {
    isStopped = true;
    await ended;
    return failures;
  }
  onTestFinished(async () => void (await stop()));
  return stop;
}
