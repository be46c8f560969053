// `/healthz`, `/readyz` and `/metrics`, over plain HTTP.
import { createServer } from "node:http";
import type { Registry } from "prom-client";
import { groupBy } from "../../core/objects/values.js";
import { toNodeListener } from "../../webhook/node.js";
import { routeWebhooks } from "../../webhook/review.js";
import type { Part } from "../parts.js";
import { checkAddress, listen, type Address } from "./listen.js";
import type { Handler } from "./routes.js";

export interface Endpoint {
  name: "health" | "metrics";
  address: Address;
  routes: Record<`/${string}`, Handler>;
}

/** How the Deployment from `manifests` asks for probes from a manager that has no `health` option. */
export const healthPortVariable = "KUBEWIRE_HEALTH_PORT";

export function healthFromEnvironment(): Address | undefined {
  const port = process.env[healthPortVariable];
  if (!port) return undefined;
  checkAddress(`${healthPortVariable}: health`, { port: Number(port) });
  return { port: Number(port) };
}

export const healthEndpoint = (address: Address, isReady: () => boolean): Endpoint => ({
  name: "health",
  address,
  routes: {
    "/healthz": () => new Response("ok"),
    "/readyz": () => (isReady() ? new Response("ok") : new Response("not ready", { status: 503 })),
  },
});

export const metricsEndpoint = (address: Address, registry: Registry): Endpoint => ({
  name: "metrics",
  address,
  routes: {
    "/metrics": async () =>
      new Response(await registry.metrics(), { headers: { "content-type": registry.contentType } }),
  },
});

/** Endpoints with the same address share a server. */
export const probeServers = (
  endpoints: Endpoint[],
  onListening: (name: Endpoint["name"], port: number) => void,
): Part[] =>
  groupBy(endpoints, ({ address }) => `${address.host}:${address.port}`).map(([, sharing]) => ({
    name: `the ${sharing[0]!.name} server`,
    run(signal, ready) {
      const router = routeWebhooks(Object.assign({}, ...sharing.map(({ routes }) => routes)));
      return listen(createServer(toNodeListener(router)), sharing[0]!.address, signal, (port) => {
        for (const { name } of sharing) onListening(name, port);
        ready();
      });
    },
  }));
