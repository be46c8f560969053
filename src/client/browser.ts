import { ConfigError } from "../core/input/urls.js";
import { createClient, type Client } from "./client.js";
import { authorizationOf, forOneMinute } from "./config/credentials.js";
import { serverUrl, type ConnectOptions } from "./config/settings.js";

export * from "./public.js";

const needNode = ["kubeconfig", "context", "serviceAccountFolder", "tokenFile", "exec", "tls", "proxyUrl"] as const;

/** Makes a client for `server`, a URL or a path on the page's own origin. */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  const unusable = needNode.find((name) => options[name] !== undefined);
  if (unusable) throw new ConfigError(`the option ${unusable} needs Node`);
  if (options.server === undefined) throw new ConfigError("outside Node, connect needs the option server");
  const config = { ...options, fetch: options.fetch ?? ((url, init) => fetch(url, init)) };
  return createClient(
    {
      server: serverUrl(config, globalThis.location?.href),
      fetch: config.fetch,
      upgrade: async (url, init) =>
        (await import("./transport/browser-socket.js")).openBrowserSocket(config.fetch, url, init),
      loadCredentials: async () => ({ authorization: await authorizationOf(config), ...forOneMinute() }),
    },
    config,
  );
}
