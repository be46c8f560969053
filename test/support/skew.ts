import { clone } from "kubewire";
import { expect } from "vitest";
import { startCluster } from "./cluster.js";

/** With a `Pod` kind from before 1.34: reads a pod that uses `hostnameOverride`, copies, changes and replaces it. */
export async function expectNewerFieldToSurvive(Pod: any) {
  const cluster = await startCluster({ featureGates: ["HostnameOverride=true"] });
  try {
    const path = "/api/v1/namespaces/default/pods";
    const body = JSON.stringify({
      metadata: { name: "a" },
      spec: { hostnameOverride: "newer", containers: [{ name: "a", image: "a" }] },
    });
    expect(
      (await cluster.request(path, { method: "POST", body, headers: { "content-type": "application/json" } })).status,
    ).toBe(201);
    const copies = {
      spread: (pod: any) => ({ ...pod, spec: { ...pod.spec } }),
      structuredClone: (pod: any) => structuredClone(pod),
      clone,
    };
    for (const [name, copy] of Object.entries(copies)) {
      const type = "application/vnd.kubernetes.protobuf";
      const pod = Pod.fromProtobuf((await cluster.request(`${path}/a`, { headers: { accept: type } })).body);
      expect(pod.spec).not.toHaveProperty("hostnameOverride");
      const changed = copy(pod);
      changed.spec.containers[0].image = name;
      const reply = await cluster.request(`${path}/a`, {
        method: "PUT",
        body: Pod.toProtobuf(changed),
        headers: { "content-type": type },
      });
      expect(JSON.parse(reply.body.toString()).spec).toMatchObject({
        hostnameOverride: "newer",
        containers: [{ image: name }],
      });
    }
  } finally {
    await cluster.stop();
  }
}
