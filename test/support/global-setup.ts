// Runs once, in the runner's main process. It updates dist/, and makes what the test files share.
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { cliPath, runSource } from "./run.js";

/** `value` must be JSON, since it goes to the workers. */
type Resource = { value: unknown; dispose(): unknown };

/** Each is made when a test file first asks for it, so a run pays only for what it uses. */
const makers = {
  cluster: async () => (await import("./shared-cluster-setup.js")).startSharedCluster(),
  installedProject: async () => (await import("../package/consumer.js")).packAndInstall(),
} satisfies Record<string, () => Promise<Resource>>;

export type ResourceName = keyof typeof makers;

declare module "vitest" {
  interface ProvidedContext {
    resourcesUrl: string;
  }
}

const changedAt = (path: string) => statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0;

const pathsUnder = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" }).map((path) => join(folder, path));

async function buildIfStale() {
  const builtAt = changedAt(cliPath);
  const sources = [...pathsUnder("src"), ...pathsUnder("out"), "package.json", "scripts/compile.ts"];
  if (sources.every((path) => changedAt(path) < builtAt)) return;
  const { code, stdout, stderr } = await runSource("scripts/build.ts", []);
  if (code !== 0) throw new Error(`The build failed:\n${stdout}${stderr}`);
}

export default async function setUp(project: TestProject) {
  await buildIfStale();
  project.onTestsRerun(buildIfStale);

  const made = new Map<ResourceName, Promise<Resource>>();
  // The workers are other processes, so they ask over loopback. The random path keeps the machine's other users out.
  const prefix = `/${crypto.randomUUID()}/`;
  const server = createServer(async ({ url = "" }, reply) => {
    const name = url.slice(prefix.length) as ResourceName;
    if (!url.startsWith(prefix) || !Object.hasOwn(makers, name)) return void reply.writeHead(404).end();
    if (!made.has(name)) made.set(name, makers[name]());
    try {
      reply.end(JSON.stringify((await made.get(name)!).value));
    } catch (error) {
      reply.writeHead(500).end((error as Error).stack);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  project.provide("resourcesUrl", `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`);

  return async () => {
    server.close().closeAllConnections();
    await Promise.allSettled([...made.values()].map(async (resource) => (await resource).dispose()));
  };
}
