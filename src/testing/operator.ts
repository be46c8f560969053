// Installs a manager on a test server from its own manifests, and runs it in this process.
import { MutatingWebhookConfiguration, ValidatingWebhookConfiguration } from "kubewire/admissionregistration/v1";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { Namespace, ServiceAccount } from "kubewire/core/v1";
import { KubewireError } from "kubewire/runtime";
import { isNotFound } from "../client/errors.js";
import { connect, type Client } from "../client/index.js";
import type { Manager } from "../controller/manager-types.js";
import { planOf } from "../controller/manager.js";
import type { OperatorManifest } from "../controller/manifests/types.js";
import { unlessAborted } from "../core/async/abort.js";
import { withDeadline } from "../core/async/timing.js";
import { checkKeys } from "../core/input/options.js";
import { defaultTimeoutMs, startApiServer, type ApiServer, type ApiServerOptions } from "./api-server.js";
import { fieldManager, installCrds, readCrds } from "./crds.js";
import { addMarkerWebhooks, untilGranted } from "./in-effect.js";
import { freePorts } from "./ports.js";

/** The options of `startOperator`. Those of `startApiServer` apply to the server that it starts. */
export interface OperatorOptions extends ApiServerOptions {
  /**
   * A server from `startApiServer` to share. The CRDs stay on it after `stop`. By default a server is started, and
   * `stop` ends it.
   */
  server?: Pick<ApiServer, "url" | "token" | "certFile"> | undefined;
  /** Where the operator runs, and the namespace of both clients; `default` by default. It is created if need be. */
  namespace?: string | undefined;
}

/** An operator that is installed and running. */
export interface RunningOperator {
  /** The administrator's client, for the test's own requests. */
  readonly client: Client;
  /** The manager, whose `ports` tell where its probes and metrics are. */
  readonly manager: Manager;
  /** The server, if `startOperator` started it. */
  readonly server: ApiServer | undefined;
  /** Stops the manager and removes its admission webhooks. Rejects with the manager's error if it has failed. */
  stop(): Promise<void>;
}

const host = "127.0.0.1";

/** Longer than any test. */
const tokenSeconds = 24 * 3600;

/** Makes the manager listen on free loopback ports with a certificate of its own. Gives the webhooks' URL. */
async function moveToLoopback(manager: Manager): Promise<string> {
  const plan = planOf(manager);
  if (!plan) throw new KubewireError("startOperator takes a function that gives the result of createManager");
  const { health, metrics, webhooks } = plan.options;
  const [healthPort, metricsPort, port] = (await freePorts(3)) as [number, number, number];
  plan.options = {
    ...plan.options,
    health: health && { host, port: healthPort },
    metrics: metrics?.port === undefined ? metrics : { ...metrics, host, port: metricsPort },
    webhooks: webhooks !== false && plan.routes.length > 0 && { host, port },
  };
  return `https://${host}:${port}`;
}

async function removeConfigurations(client: Client, objects: OperatorManifest[]): Promise<void> {
  for (const kind of [MutatingWebhookConfiguration, ValidatingWebhookConfiguration]) {
    const name = objects.find((object) => object.kind === kind.kind)?.metadata?.name;
    try {
      if (name) await client.resource(kind as typeof ValidatingWebhookConfiguration).delete(name);
    } catch (error) {
      if (!isNotFound(error)) throw error;
    }
  }
}

/** Runs each step even if an earlier one fails, and then throws the first error. */
async function runAll(steps: (() => unknown)[]): Promise<void> {
  const failures: unknown[] = [];
  for (const step of steps)
    await Promise.resolve()
      .then(step)
      .catch((error: unknown) => failures.push(error));
  if (failures.length > 0) throw failures[0];
}

/**
 * Runs an operator against a real API server, with its CRDs and webhooks installed and with only the rights that its
 * manifests grant. `create` gets the client that the manager must use. Resolves once the webhooks are in effect.
 *
 * The manager runs in the test's process. Its servers are moved to free ports on loopback, with a certificate of its
 * own.
 */
export async function startOperator(
  create: (client: Client) => Manager | Promise<Manager>,
  options: OperatorOptions = {},
): Promise<RunningOperator> {
  const { server: shared, namespace = "default", crds: sources = [], ...serverOptions } = options;
  const forNewServer = shared ? [] : ["apiServerArgs", "users", "binaries"];
  checkKeys("the options of startOperator", options, ["server", "namespace", "crds", "timeoutMs", ...forNewServer]);
  const { timeoutMs = defaultTimeoutMs } = options;
  const crds = await readCrds([sources].flat());
  const server = shared ? undefined : await startApiServer(serverOptions);
  /** In the order in which they run. */
  const cleanUps: (() => unknown)[] = [() => server?.stop()];
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => (stopped ??= runAll(cleanUps));

  async function connectWith(token: string): Promise<Client> {
    const { url, certFile } = (shared ?? server)!;
    const client = await connect({ server: url, tls: { caFile: certFile }, token, namespace });
    cleanUps.unshift(client.close);
    return client;
  }

  try {
    const client = await connectWith((shared ?? server)!.token);
    // A new account each time, so that no right is left over from an earlier operator.
    const serviceAccount = `operator-${crypto.randomUUID().slice(0, 8)}`;
    const accounts = client.resource(ServiceAccount);
    await client.resource(Namespace).apply({ metadata: { name: namespace } }, { fieldManager });
    await accounts.create({ metadata: { name: serviceAccount } });
    const { status } = await accounts.createToken(serviceAccount, { expirationSeconds: tokenSeconds });

    const manager = await create(await connectWith(status.token));
    const url = await moveToLoopback(manager);
    const untilWebhooksAreCalled = addMarkerWebhooks(manager, serviceAccount);
    const synced = new Promise((resolve) => manager.add(resolve, { everyReplica: true }));
    const objects = manager.manifests({ image: "none", namespace, serviceAccount, crds, url });
    const others = objects.filter(({ kind }) => kind !== "Deployment" && kind !== CustomResourceDefinition.kind);
    await installCrds(client, objects.filter(CustomResourceDefinition.is), timeoutMs);
    for (const name of new Set(others.flatMap(({ metadata }) => metadata?.namespace ?? []))) {
      await client.resource(Namespace).apply({ metadata: { name } }, { fieldManager });
    }
    cleanUps.unshift(() => removeConfigurations(client, objects));
    await client.applyManifest(others, { fieldManager });
    await untilGranted(client, objects, `system:serviceaccount:${namespace}:${serviceAccount}`, timeoutMs);

    const stopping = new AbortController();
    const running = manager.run({ signal: stopping.signal, stopOn: [] });
    cleanUps.unshift(() => (stopping.abort(), running));
    await withDeadline(
      timeoutMs,
      () => new KubewireError(`the manager's caches did not sync within ${timeoutMs} ms`),
      undefined,
      (signal) => unlessAborted(Promise.race([running, synced]), signal),
    );
    await untilWebhooksAreCalled(client, timeoutMs);
    return { client, manager, server, stop };
  } catch (error) {
    await stop().catch(() => {});
    throw error;
  }
}
