import { Deployment } from "kubewire/apps/v1";
import type { Client } from "kubewire/client";
import { createManager, type Manager, type ManagerOptions } from "kubewire/controller";
import { allow, createValidatingWebhook, deny } from "kubewire/webhook";
import { Site } from "./site.js";

export const validateSite = createValidatingWebhook(Site, ({ object, oldObject }) => {
  const scalesToZero = object?.spec.replicas === 0 && (oldObject?.spec.replicas ?? 0) > 1;
  return scalesToZero ? deny("scale a Site to one replica before you stop it") : allow();
});

export function createOperator(client: Client, overrides: Partial<ManagerOptions> = {}): Manager {
  const manager = createManager(client, {
    name: "site-operator",
    webhooks: { port: 9443 },
    health: { port: 8081 },
    metrics: { port: 8080 },
    ...overrides,
  });
  manager.webhook("/validate", validateSite);
  manager.controller(Site, {
    owns: [Deployment],
    async reconcile({ metadata: { name }, spec: { image, replicas } }, { apply, setStatus }) {
      const labels = { "example.com/site": name };
      const template = { metadata: { labels }, spec: { containers: [{ name: "web", image }] } };
      const deployment = await apply(Deployment, {
        metadata: { name },
        spec: { replicas, selector: { matchLabels: labels }, template },
      });
      await setStatus({ readyReplicas: deployment.status?.readyReplicas ?? 0 });
    },
  });
  return manager;
}
