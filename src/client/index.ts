import { createClient, type Client } from "./client.js";
import { findConfig } from "./config/find.js";
import type { ConnectOptions } from "./config/settings.js";
import { nodePlatform } from "./transport/node/platform.js";

export * from "./public.js";
export { listContexts } from "./config/find.js";
export type { KubeContext } from "./config/kubeconfig.js";

/**
 * Makes a client for the given `server`, or else for the one that `KUBECONFIG`, `~/.kube/config` or the pod's service
 * account names. Loads the credentials, but sends no request. Throws a `ConfigError` if they are unusable.
 */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  const config = await findConfig(options);
  return createClient(await nodePlatform(config), config, {
    portForward: () => import("./pods/node/port-forward.js"),
    copyTo: () => import("./pods/node/copy-to.js"),
    copyFrom: () => import("./pods/node/copy-from.js"),
  });
}
