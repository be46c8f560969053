import { setTimeout as sleep } from "node:timers/promises";
import type { Client, Fetch } from "kubewire/client";
import {
  createManager,
  type Context,
  type LogFields,
  type Logger,
  type Manager,
  type ManagerOptions,
} from "kubewire/controller";
import { ConfigMap } from "kubewire/core/v1";
import { defineCrd, markers } from "kubewire/crd";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { unlessAborted } from "../../src/core/async/abort.js";
import { freshClient } from "../client/support.js";
import type { SharedCluster } from "../support/shared-cluster.js";
import { patiently } from "../support/patiently.js";

export const until = (condition: () => unknown) => expect.poll(condition, patiently).toBeTruthy();

/** Long enough for something that should not happen to show. */
export const aWhile = () => sleep(300);

const spec = z.object({ text: z.string().default("") });
const names = { group: "controller.example.com", scope: "Namespaced" } as const;
const counts = z.record(z.string(), z.int());
const parts = z.array(z.object({ name: z.string(), counts })).meta(markers({ listKeys: ["name"] }));
const status = z.object({
  counts,
  parts,
  url: z.string(),
  note: z.string(),
  theirs: z.string(),
  count: z.int(),
  observedGeneration: z.int(),
});
const site = defineCrd({
  ...names,
  kind: "Site",
  plural: "sites",
  versions: { v1: { spec, status: status.partial() } },
});
const db = defineCrd({
  ...names,
  kind: "Db",
  plural: "dbs",
  versions: {
    v1: { spec: z.object({ text: z.string(), counts, parts }).partial(), status: z.object({ url: z.string() }) },
  },
});
const zone = defineCrd({
  ...names,
  kind: "Zone",
  plural: "zones",
  scope: "Cluster",
  versions: { v1: { spec, status: z.object({ url: z.string() }) } },
});
export const [Site, Db, Zone] = [site.versions.v1, db.versions.v1, zone.versions.v1] as const;
export const crds = [site.crd, db.crd, zone.crd];

export function recordLog() {
  const lines: (LogFields & { level: string; message: string })[] = [];
  const at = (level: string) => (message: string, fields?: LogFields) => void lines.push({ level, message, ...fields });
  const logger: Logger = { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
  const problems = () => lines.filter(({ level }) => level === "warn" || level === "error");
  return { logger, lines, problems };
}

/** Runs until `stop` or the end of the test. `ended` gives the error, if there was one. */
export function start(manager: Manager) {
  const stopping = new AbortController();
  const ended = manager.run({ signal: stopping.signal, stopOn: [] }).catch((error) => error);
  function stop() {
    stopping.abort();
    return ended;
  }
  onTestFinished(async () => void (await stop()));
  return { ended, stop };
}

/** A manager on the client's namespace, without an election, whose requests would blur what a test counts. */
export function managerOn(client: Client, options: Partial<ManagerOptions> = {}) {
  const log = recordLog();
  return {
    ...log,
    manager: createManager(client, {
      name: "test",
      namespace: client.namespace,
      logger: log.logger,
      leaderElection: false,
      ...options,
    }),
  };
}

/** Awaiting `passed()` waits while the gate is closed. */
export function createGate() {
  let [opened, open] = [Promise.resolve(), () => {}];
  return {
    passed: () => opened,
    open: () => open(),
    close: () => void (opened = new Promise((resolve) => (open = resolve))),
  };
}

/** A transport that can hold back the events of watches, and the replies to writes. */
export function laggingTransport() {
  const [events, replies] = [createGate(), createGate()];
  const writes: string[] = [];
  const wrapFetch =
    (next: Fetch): Fetch =>
    async (url, init) => {
      const { pathname, searchParams } = new URL(url);
      const reply = await next(url, init);
      if (init.method !== "GET") {
        writes.push(`${init.method} ${pathname.split("/").slice(-2).join("/")} ${reply.status}`);
        await replies.passed();
      }
      async function* held() {
        for await (const chunk of reply.body as AsyncIterable<Uint8Array>)
          yield await unlessAborted(events.passed(), init.signal).then(() => chunk);
      }
      return searchParams.has("watch") ? { ...reply, body: held() } : reply;
    };
  return { events, replies, writes, wrapFetch };
}

/** A new namespace with the Site "a". The test writes through `client`, and the manager through `lag`. */
export async function setUpSite(cluster: SharedCluster) {
  const { client, namespace } = await freshClient(cluster);
  const lag = laggingTransport();
  const own = (await freshClient(cluster, { wrapFetch: lag.wrapFetch })).client;
  lag.writes.length = 0;
  const [sites, maps] = [client.resource(Site), client.resource(ConfigMap)];
  const site = await sites.create({ metadata: { name: "a" }, spec: {} });
  const statusOf = async () => (await sites.get("a")).status;
  const edit = (text: string) => sites.patch("a", { merge: { spec: { text } } });
  const expectStatus = (status: object) => expect.poll(statusOf, patiently).toEqual(status);
  /** Another run of the same operator. */
  const restart = (options: Partial<ManagerOptions> = {}) => managerOn(own, { namespace, ...options });
  return { ...restart(), restart, client, namespace, lag, sites, maps, site, statusOf, edit, expectStatus };
}

/** Declares a controller of Sites, starts the manager, and gives the context of its first reconcile. */
export async function firstContext(manager: Manager, options: object = {}) {
  let context!: Context<typeof Site>;
  manager.controller(Site, { owns: [ConfigMap], ...options, reconcile: (_, given) => void (context ??= given) });
  const running = start(manager);
  await until(() => context);
  return { ...context, ...running };
}

export async function inReconcileOfSite(cluster: SharedCluster) {
  const parts = await setUpSite(cluster);
  return { ...parts, ...(await firstContext(parts.manager)) };
}
