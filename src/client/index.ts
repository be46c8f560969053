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
 *
 * Credentials are renewed when they expire, when the server answers 401, and when the server's certificate is not
 * trusted. If a file or a token function fails briefly, the last good credentials stay in use.
 *
 * A kubeconfig's OIDC token is refreshed when it expires. The new tokens are saved in the kubeconfig's file, because an
 * issuer may accept each refresh token only once. If there is no file, only this client has the new tokens. If saving
 * fails, there is a warning. While the issuer is down or busy, requests are retried.
 *
 * A kubeconfig's server without a scheme means `http:`. As with kubectl, its credentials are then not sent.
 */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  const config = await findConfig(options);
  return createClient(await nodePlatform(config), config, {
    portForward: () => import("./pods/node/port-forward.js"),
    copyTo: () => import("./pods/node/copy-to.js"),
    copyFrom: () => import("./pods/node/copy-from.js"),
  });
}
