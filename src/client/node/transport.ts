import { pipeline } from "node:stream";
import { createSecureContext, type ConnectionOptions, type SecureContext } from "node:tls";
import { createGunzip } from "node:zlib";
import { Agent, EnvHttpProxyAgent, ProxyAgent, type Dispatcher } from "undici";
import { unlessAborted } from "../abort.js";
import { isLoopback, parseUrl, type Config } from "../config.js";
import { ConfigError } from "../errors.js";
import type { Fetch } from "../transport.js";
import { bypassesProxy } from "./proxy-rules.js";

export interface NodeTransport {
  fetch: Fetch;
  /** Sets the client certificate of new requests. Must be called before the first. */
  identify(cert: string | undefined, key: string | undefined): void;
  close(): Promise<void>;
}

function secureContextOf(ca?: string, cert?: string, key?: string): SecureContext {
  if (!cert !== !key) throw new ConfigError("a client certificate and its key must be given together");
  try {
    return createSecureContext({ ca, cert, key });
  } catch (error) {
    throw new ConfigError(`the client certificate or its key is unusable: ${(error as NodeJS.ErrnoException).code}`);
  }
}

function createDispatcher(server: URL, { proxyUrl }: Config, tls: ConnectionOptions): Dispatcher {
  // The session keeps the time, and a watch may rightly be quiet.
  const settings = { headersTimeout: 0, bodyTimeout: 0, keepAliveTimeout: 30_000, allowH2: false };
  if (proxyUrl) {
    const uri = parseUrl("the proxy", proxyUrl, ["http", "https", "socks5"]).href;
    return new ProxyAgent({ ...settings, uri, requestTls: tls });
  }
  const { NO_PROXY, no_proxy, HTTPS_PROXY, https_proxy, HTTP_PROXY, http_proxy } = process.env;
  const noProxy = NO_PROXY || no_proxy || "";
  const proxy = server.protocol === "https:" ? HTTPS_PROXY || https_proxy : HTTP_PROXY || http_proxy;
  if (!proxy || bypassesProxy(server, noProxy)) return new Agent({ ...settings, connect: tls });
  const { href } = parseUrl("the environment's proxy", proxy.includes("://") ? proxy : `http://${proxy}`, [
    "http",
    "https",
    "socks5",
  ]);
  return new EnvHttpProxyAgent({
    ...settings,
    httpProxy: href,
    httpsProxy: href,
    noProxy,
    connect: tls,
    requestTls: tls,
  });
}

/** undici's `request` in the shape of `fetch`, which is slower and cannot repeat a header. */
export function createTransport(server: URL, config: Config, ca: string | undefined): NodeTransport {
  const { serverName, insecureSkipVerify } = config.tls ?? {};
  if (ca && insecureSkipVerify) throw new ConfigError("give a certificate authority or skip verification, not both");
  const ownHeaders = ["user-agent", "kubewire"];
  if (config.compression ?? !isLoopback(server)) ownHeaders.push("accept-encoding", "gzip");
  let current: { dispatcher: Dispatcher; cert: string | undefined } | undefined;

  return {
    identify(cert, key) {
      if (current && current.cert === cert) return;
      const secureContext = secureContextOf(ca, cert, key);
      const tls = { secureContext, servername: serverName, rejectUnauthorized: !insecureSkipVerify };
      // Requests under way finish on the old connections.
      current?.dispatcher.close().catch(() => {});
      current = { dispatcher: createDispatcher(server, config, tls), cert };
    },
    async fetch(url, { method, headers, body, signal }) {
      const { origin, pathname, search } = new URL(url);
      const request = { origin, path: pathname + search, method, headers: ownHeaders.concat(...headers), body, signal };
      // undici heeds the signal only once it has connected.
      const reply = await unlessAborted(current!.dispatcher.request(request), signal);
      const isGzipped = reply.headers["content-encoding"] === "gzip";
      return {
        status: reply.statusCode,
        headers: { get: (name) => reply.headers[name.toLowerCase()]?.toString() ?? null },
        // A fault on either side reaches the reader through the last stream.
        body: isGzipped ? pipeline(reply.body, createGunzip({ chunkSize: 2 ** 18 }), () => {}) : reply.body,
      };
    },
    close: async () => current?.dispatcher.destroy(),
  };
}
