import { authorizationOf, bearer, inOneMinute, type Credentials } from "../../config/credentials.js";
import { readPem, readText } from "../../config/files.js";
import { serverUrl, type Config } from "../../config/settings.js";
import { ConfigError } from "../../errors.js";
import type { Platform } from "../session.js";

async function loadIdentity(
  config: Config,
  ca: string | undefined,
  signal: AbortSignal,
): Promise<Credentials & { key?: string | undefined }> {
  const { tls = {}, tokenFile, exec } = config;
  const cert = await readPem("the client certificate", tls.cert, tls.certFile);
  const key = await readPem("the client key", tls.key, tls.keyFile);
  const authorization = tokenFile ? bearer(await readText("the token file", tokenFile)) : await authorizationOf(config);
  // As in kubectl, any other credential turns the plugin off.
  if (!exec || authorization || cert) return { authorization, cert, key, expiresAt: inOneMinute() };
  const { runExecPlugin } = await import("../../config/exec-plugin.js");
  const { token, ...rest } = await runExecPlugin(exec, config, ca, signal);
  return { ...rest, authorization: token && bearer(token) };
}

export async function nodePlatform(config: Config): Promise<Platform> {
  const server = serverUrl(config);
  const ca = await readPem("the certificate authority", config.tls?.ca, config.tls?.caFile);
  const { createTransport } = await import("./fetch.js");
  const transport = config.fetch ? undefined : await createTransport(server, config, ca);
  return {
    server,
    fetch: config.fetch ?? transport!.fetch,
    async loadCredentials(signal) {
      const { key, ...credentials } = await loadIdentity(config, ca, signal);
      if (credentials.cert && !transport) throw new ConfigError("the option fetch cannot present a client certificate");
      transport?.identify(credentials.cert, key);
      return credentials;
    },
    close: async () => transport?.close(),
  };
}
