import { KubewireError } from "kubewire/runtime";
import { createClient, type Client } from "../../client/client.js";
import { checkKeys } from "../../core/input/options.js";

/** The options of `offlineClient`. */
export interface OfflineOptions {
  /** The client's namespace, which is where the operator will run; `default` by default. */
  namespace?: string | undefined;
}

/**
 * A client for a machine with no cluster. It reads no kubeconfig, and each request fails without being sent. A manager
 * made with it can give its manifests.
 */
export async function offlineClient(options: OfflineOptions = {}): Promise<Client> {
  checkKeys("the options of offlineClient", options, ["namespace"]);
  const refuse = (): Promise<never> =>
    Promise.reject(new KubewireError("an offline client makes no request; use connect() to reach a cluster"));
  const server = new URL("https://offline.invalid");
  const platform = { server, fetch: refuse, upgrade: refuse, loadCredentials: async () => ({ expiresAt: Infinity }) };
  return createClient(platform, { ...options, retries: 0 });
}
