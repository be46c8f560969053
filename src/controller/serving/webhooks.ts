import { createServer, type Server } from "node:https";
import { unlessAborted } from "../../core/async/abort.js";
import { sleep } from "../../core/async/timing.js";
import { toNodeListener } from "../../webhook/node.js";
import { reviewKindOf, routeWebhooks, type Webhook } from "../../webhook/review.js";
import type { Logger } from "../logger.js";
import type { Metrics } from "../metrics.js";
import type { Part } from "../parts.js";
import { readCertificate, type Certificate, type CertificateFiles } from "./certificate.js";
import { listen, type Address } from "./listen.js";

/** Where webhooks are served, and with which certificate. */
export interface WebhookServerOptions extends Address, CertificateFiles {}

export type Handler = (request: Request) => Response | Promise<Response>;

interface WebhookServices {
  log: Logger;
  metrics: Metrics | undefined;
  /** Resolves once the caches are full. */
  synced: Promise<void>;
  onListening(port: number): void;
}

/** Polled, because the kubelet renews a mounted Secret by swapping a link, which a watch on the file would miss. */
const certificatePollMs = 1000;

export const hasConversion = (routes: Map<string, Handler>): boolean =>
  [...routes.values()].some((handler) => reviewKindOf(handler) === "ConversionReview");

async function keepRenewed(
  server: Server,
  files: CertificateFiles,
  current: Certificate,
  { log, metrics }: WebhookServices,
  signal: AbortSignal,
): Promise<never> {
  for (let lastProblem: string | undefined; ;) {
    await sleep(certificatePollMs, signal);
    try {
      const next = await readCertificate(files, current);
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

function routerOf(routes: Map<string, Handler>, { metrics, synced }: WebhookServices, stopping: AbortSignal): Webhook {
  let hasSynced = false;
  void synced.then(() => (hasSynced = true));
  function route(path: string, handler: Handler): Handler {
    // An admission webhook may read the caches. A conversion webhook may be needed to fill them.
    const waitsForCaches = reviewKindOf(handler) === "AdmissionReview";
    const answer = async (request: Request): Promise<Response> => {
      if (!waitsForCaches || hasSynced) return handler(request);
      await unlessAborted(synced, stopping, request.signal).catch(() => {});
      return hasSynced ? handler(request) : new Response("the caches have not synced", { status: 503 });
    };
    const measure = metrics?.webhook(path);
    return measure ? (request) => measure(() => answer(request)) : answer;
  }
  return routeWebhooks(Object.fromEntries([...routes].map(([path, handler]) => [path, route(path, handler)])));
}

export const webhookServer = (
  options: WebhookServerOptions,
  routes: Map<string, Handler>,
  services: WebhookServices,
): Part => ({
  name: "the webhook server",
  async run(signal, ready) {
    const certificate = await readCertificate(options);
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
