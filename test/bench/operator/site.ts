// The benchmark's operator: a ConfigMap, a Deployment and a status for each Site. test/go/go-peer has the same in Go.
import { Deployment } from "kubewire/apps/v1";
import type { Manager } from "kubewire/controller";
import { ConfigMap } from "kubewire/core/v1";
import { defineCrd } from "kubewire/crd";
import { keyOf } from "kubewire/informer";
import { z } from "zod";

const { crd, versions } = defineCrd({
  group: "example.com",
  kind: "Site",
  plural: "sites",
  scope: "Namespaced",
  versions: {
    v1: {
      spec: z.object({ host: z.string(), image: z.string(), replicas: z.int32() }),
      status: z.object({ url: z.string(), observedGeneration: z.int() }),
    },
  },
});

export const siteCrd = crd;
export const Site = versions.v1;
export const shardCount = 16;
export const quietLogger = { debug() {}, info() {}, warn: console.warn, error: console.error };

/** Each reconcile ends by calling `finish`, and returns its result. */
export function addSiteController(manager: Manager, concurrency: number, finish: (key: string) => any) {
  manager.controller(Site, {
    concurrency,
    owns: [ConfigMap, Deployment],
    async reconcile(site, { apply, setStatus }) {
      const { name } = site.metadata;
      const { host, image, replicas } = site.spec;
      const labels = { site: name };
      const container = {
        name: "web",
        image,
        ports: [{ containerPort: 8080 }],
        envFrom: [{ configMapRef: { name } }],
        resources: { requests: { cpu: "0.5" } },
      };
      const template = { metadata: { labels }, spec: { containers: [container] } };
      await apply(ConfigMap, { metadata: { name }, data: { host } });
      await apply(Deployment, { metadata: { name }, spec: { replicas, selector: { matchLabels: labels }, template } });
      await setStatus({ url: `https://${host}` });
      return finish(keyOf(site));
    },
  });
}
