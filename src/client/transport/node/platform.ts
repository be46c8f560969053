import { ConfigError } from "../../../core/input/urls.js";
import { authorizationOf, bearer, forOneMinute, type Credentials } from "../../config/credentials.js";
import { readPem, readText } from "../../config/files.js";
import { serverUrl, type Config } from "../../config/settings.js";
import type { Platform } from "../session.js";

async function loadIdentity(
  config: Config,
  ca: string | undefined,
  signal: AbortSignal,
  warn: (warning: string) => void,
): Promise<Credentials & { cert?: string | undefined; key?: string | undefined }> {
  const { tls = {}, tokenFile, exec, oidc } = config;
  const cert = await readPem("the client certificate", tls.cert, tls.certFile);
  const key = await readPem("the client key", tls.key, tls.keyFile);
  const authorization = tokenFile ? bearer(await readText("the token file", tokenFile)) : await authorizationOf(config);
  if (oidc && !authorization) {
    const { token, expiresAt } = await (await import("../../config/oidc.js")).loadIdToken(oidc, warn);
    const soon = forOneMinute();
    return { authorization: bearer(token), cert, key, ...soon, expiresAt: Math.min(expiresAt, soon.expiresAt) };
  }
  // As in kubectl, any other credential turns the plugin off.
  if (!exec || authorization || cert) return { authorization, cert, key, ...forOneMinute() };
  const { runExecPlugin } = await import("../../config/exec-plugin.js");
  const { token, ...rest } = await runExecPlugin(exec, config, ca, signal);
  return { ...rest, authorization: token && bearer(token) };
}

/** A WebSocket of our own would bypass the proxy and the TLS settings of the user's `fetch`. */
async function refuseUpgrade(): Promise<never> {
  throw new ConfigError("the option fetch cannot open a WebSocket; use wrapFetch");
}

export async function nodePlatform(config: Config): Promise<Platform> {
  const server = serverUrl(config);
  const { createTransport } = await import("./fetch.js");
  const transport = config.fetch ? undefined : createTransport(server, config);
  return {
    server,
    fetch: config.fetch ?? transport!.fetch,
    upgrade: transport?.upgrade ?? refuseUpgrade,
    async loadCredentials(signal, warn) {
      const ca = await readPem("the certificate authority", config.tls?.ca, config.tls?.caFile);
      const { cert, key, ...credentials } = await loadIdentity(config, ca, signal, warn);
      if (cert && !transport) throw new ConfigError("the option fetch cannot present a client certificate");
      transport?.setIdentity({ ca, cert, key });
      return { ...credentials, certificates: `${ca} ${cert}` };
    },
    close: async () => transport?.close(),
  };
}
