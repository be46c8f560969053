import { createServer, type Server } from "node:https";
import { unlessAborted } from "../../core/async/abort.js";
import { sleep } from "../../core/async/timing.js";
import { toNodeListener } from "../../webhook/node.js";
import { routeWebhooks, type Webhook } from "../../webhook/review.js";
import type { Logger } from "../logger.js";
import type { Metrics } from "../metrics.js";
import type { Part } from "../parts.js";
import { readCertificate, type Certificate, type CertificateOptions, type KeyPair } from "./certificate.js";
import { listen, type Address } from "./listen.js";
import type { Handler, Route } from "./routes.js";

/** Where webhooks are served, and with which certificate. */
export interface WebhookServerOptions extends Address, CertificateOptions {}

interface WebhookServices {
  log: Logger;
  metrics: Metrics | undefined;
  /** Resolves once the caches are full. */
  synced: Promise<void>;
  /** Gives the certificate that the manager made; undefined if it comes from files. */
  ownPair(): KeyPair | undefined;
  onListening(port: number): void;
}

/** Polled, because the kubelet renews a mounted Secret by swapping a link, which a watch on the file would miss. */
const certificatePollMs = 1000;

export const hasConversion = (routes: readonly Route[]): boolean =>
  routes.some(({ purpose }) => purpose?.type === "conversion");

async function keepRenewed(
  server: Server,
  files: CertificateOptions,
  current: Certificate,
  { log, metrics, ownPair }: WebhookServices,
  signal: AbortSignal,
): Promise<never> {
  for (let lastProblem: string | undefined; ;) {
    await sleep(certificatePollMs, signal);
    try {
      const next = await readCertificate(files, ownPair(), current);
      lastProblem = undefined;
      metrics?.certificateRead(false);
      if (next === current) continue;
      server.setSecureContext((current = next));
      log.info("serving a renewed certificate");
    } catch (error) {
      metrics?.certificateRead(true);
      if (String(error) !== lastProblem) log.warn("keeping the last good certificate", { error });
      lastProblem = String(error);
    }
  }
}

function routerOf(routes: readonly Route[], { metrics, synced }: WebhookServices, stopping: AbortSignal): Webhook {
  let hasSynced = false;
  void synced.then(() => (hasSynced = true));
  function route({ path, handler, purpose }: Route): Handler {
    // An admission webhook may read the caches. A conversion webhook may be needed to fill them.
    const waitsForCaches = purpose !== undefined && purpose.type !== "conversion";
    const answer = async (request: Request): Promise<Response> => {
      if (!waitsForCaches || hasSynced) return handler(request);
      await unlessAborted(synced, stopping, request.signal).catch(() => {});
      return hasSynced ? handler(request) : new Response("the caches have not synced", { status: 503 });
    };
    const measure = metrics?.webhook(path);
    return measure ? (request) => measure(() => answer(request)) : answer;
  }
  return routeWebhooks(Object.fromEntries(routes.map((each) => [each.path, route(each)])));
}

export const webhookServer = (
  options: WebhookServerOptions,
  routes: readonly Route[],
  services: WebhookServices,
): Part => ({
  name: "the webhook server",
  async run(signal, ready) {
    const certificate = await readCertificate(options, services.ownPair());
    const requestCert = options.clientCaFile !== undefined;
    const server = createServer({ ...certificate, requestCert }, toNodeListener(routerOf(routes, services, signal)));
    // It ends only by the signal, which also follows a failure to listen.
    keepRenewed(server, options, certificate, services, signal).catch(() => {});
    await listen(server, options, signal, (port) => {
      services.onListening(port);
      ready();
    });
  },
});
