import { setTimeout as sleep } from "node:timers/promises";
import type { Client, Fetch } from "kubewire/client";
import { createManager, type LogFields, type Logger, type Manager, type ManagerOptions } from "kubewire/controller";
import { defineCrd, markers } from "kubewire/crd";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { patiently } from "../support/patiently.js";

export const until = (condition: () => unknown) => expect.poll(condition, patiently).toBeTruthy();

/** Long enough for something that should not happen to show. */
export const aWhile = () => sleep(300);

const spec = z.object({ text: z.string().default("") });
const names = { group: "example.com", scope: "Namespaced" } as const;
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
const zone = defineCrd({
  ...names,
  kind: "Zone",
  plural: "zones",
  scope: "Cluster",
  versions: { v1: { spec, status: z.object({ url: z.string() }) } },
});
export const [Site, Zone, crds] = [site.versions.v1, zone.versions.v1, [site.crd, zone.crd]] as const;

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

/** A manager on the client's namespace. */
export function managerOn(client: Client, options: Partial<ManagerOptions> = {}) {
  const log = recordLog();
  return {
    ...log,
    manager: createManager(client, { name: "test", namespace: client.namespace, logger: log.logger, ...options }),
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
          yield await events.passed().then(() => chunk);
      }
      return searchParams.has("watch") ? { ...reply, body: held() } : reply;
    };
  return { events, replies, writes, wrapFetch };
}
