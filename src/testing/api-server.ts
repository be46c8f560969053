// The counterpart of `Environment.Start` in controller-runtime's pkg/envtest/server.go.
import { KubewireError } from "kubewire/runtime";
import { connect, type Client } from "../client/index.js";
import { checkCount } from "../core/input/options.js";
import { pollUntil, retry } from "../core/async/retry.js";
import { findBinary, type Binaries } from "./binaries.js";
import { installCrds, readCrds, type CrdSource } from "./crds.js";
import { layOut, type Endpoints, type User } from "./layout.js";
import { createSandbox, type Child, type Sandbox } from "./processes.js";

/** Options of `startApiServer`. */
export interface ApiServerOptions {
  /** CRDs to install. The server serves them by the time `startApiServer` resolves. */
  crds?: readonly CrdSource[] | undefined;
  /** More flags for kube-apiserver, such as `--feature-gates=…`. */
  apiServerArgs?: readonly string[] | undefined;
  /** Users besides the administrator. They have only the rights that roles give them. */
  users?: readonly User[] | undefined;
  /** Paths of the programs. By default they are looked for in `KUBEBUILDER_ASSETS`, and then on the `PATH`. */
  binaries?: Binaries | undefined;
  /** The time allowed for a start; 100 seconds by default. */
  timeoutMs?: number | undefined;
}

/** Options of `ApiServer.restart`. */
export interface RestartOptions {
  /** Restart etcd too. */
  etcd?: boolean | undefined;
  /** Runs after the server is killed. The server starts again once the returned promise resolves. */
  whileDown?(): unknown;
}

/** A running etcd and kube-apiserver. There is no kubelet, so pods stay pending. */
export interface ApiServer extends Endpoints {
  /** A client that acts as the administrator, with `default` as its namespace. */
  readonly client: Client;
  /** Holds the logs, and etcd's data under `etcd`. `stop` removes it. */
  readonly folder: string;
  /** The process ids of the two programs. They change on a restart. */
  readonly pids: { etcd: number; apiServer: number };
  /**
   * Starts kube-controller-manager with the named controllers. By default it runs those that collect garbage and finish
   * the deletion of namespaces.
   */
  startControllerManager(controllers?: readonly string[]): void;
  /** Kills the server, and starts it again with the same port and data. */
  restart(options?: RestartOptions): Promise<void>;
  /** Closes the client, ends the programs and removes their files. */
  stop(): Promise<void>;
}

export const defaultTimeoutMs = 100_000;

/** Another program can take a port between our choosing it and the server's binding it. */
const portAttempts = 3;

/** Any failure means "not yet": even the certificate is missing at first. */
async function isReady(kubeconfig: string): Promise<boolean> {
  let client: Client | undefined;
  try {
    client = await connect({ kubeconfig, retries: 0, timeoutMs: 2000 });
    await client.request("/readyz");
    await client.request("/api/v1/namespaces/default");
    return true;
  } catch {
    return false;
  } finally {
    await client?.close();
  }
}

async function waitUntilReady(kubeconfig: string, etcd: Child, apiServer: Child, timeoutMs: number): Promise<void> {
  async function check(): Promise<boolean> {
    const hasAnswered = await isReady(kubeconfig);
    etcd.checkRunning();
    apiServer.checkRunning();
    return hasAnswered;
  }
  if (!(await pollUntil(check, { intervalMs: 100, timeoutMs })))
    throw new KubewireError(`kube-apiserver was not ready within ${timeoutMs} ms\n${apiServer.logTail()}`);
}

async function startIn(sandbox: Sandbox, options: ApiServerOptions & { binaries: Binaries }): Promise<ApiServer> {
  const { binaries, apiServerArgs: moreArgs = [], users = [], timeoutMs = defaultTimeoutMs } = options;
  const { endpoints, etcdArgs, apiServerArgs } = await layOut(sandbox.folder, users);
  const { kubeconfig } = endpoints;
  const launch = (program: keyof Binaries, args: string[]): Child =>
    sandbox.launch(program, findBinary(program, binaries), args);
  const launchEtcd = (): Child => launch("etcd", etcdArgs);
  const launchApiServer = (): Child => launch("kube-apiserver", [...apiServerArgs, ...moreArgs]);
  let [etcd, apiServer] = [launchEtcd(), launchApiServer()];
  await waitUntilReady(kubeconfig, etcd, apiServer, timeoutMs);
  const client = await connect({ kubeconfig });

  return {
    ...endpoints,
    client,
    folder: sandbox.folder,
    get pids() {
      return { etcd: etcd.pid!, apiServer: apiServer.pid! };
    },
    startControllerManager(controllers = ["garbagecollector", "namespace"]) {
      const flags = [`--controllers=${controllers}`, "--secure-port=0", "--leader-elect=false"];
      launch("kube-controller-manager", [`--kubeconfig=${kubeconfig}`, ...flags]);
    },
    async restart({ etcd: withEtcd, whileDown } = {}) {
      await Promise.all([apiServer.kill(), withEtcd && etcd.kill()]);
      await whileDown?.();
      if (withEtcd) etcd = launchEtcd();
      apiServer = launchApiServer();
      await waitUntilReady(kubeconfig, etcd, apiServer, timeoutMs);
    },
    async stop() {
      await client.close();
      await sandbox.close();
    },
  };
}

/**
 * Starts a real etcd and kube-apiserver on loopback. They end with `stop`, or else with this process, even if it is
 * killed.
 */
export async function startApiServer(options: ApiServerOptions = {}): Promise<ApiServer> {
  const { timeoutMs = defaultTimeoutMs } = options;
  checkCount("timeoutMs", timeoutMs);
  const binaries = { ...options.binaries };
  for (const program of ["kube-apiserver", "etcd"] as const) binaries[program] = findBinary(program, binaries);
  const crds = await readCrds([options.crds ?? []].flat());
  async function start(): Promise<ApiServer> {
    const sandbox = createSandbox();
    let server: ApiServer | undefined;
    try {
      server = await startIn(sandbox, { ...options, binaries });
      await installCrds(server.client, crds, timeoutMs);
      return server;
    } catch (error) {
      await (server ? server.stop() : sandbox.close());
      throw error;
    }
  }
  const isPortTaken = (error: unknown): boolean => String(error).includes("address already in use");
  return retry(start, { attempts: portAttempts, firstDelayMs: 0, shouldRetry: isPortTaken });
}
