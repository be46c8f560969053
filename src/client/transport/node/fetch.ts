import { pipeline } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { createSecureContext, type ConnectionOptions, type SecureContext } from "node:tls";
import { createGunzip } from "node:zlib";
import { isLoopback, type Config, type Fetch } from "../../config/settings.js";
import { ConfigError } from "../../errors.js";
import { directPool, type Pool } from "./direct-pool.js";
import { chooseProxy } from "./proxy-choice.js";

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

async function poolMaker(server: URL, { proxyUrl }: Config): Promise<(tls: ConnectionOptions) => Pool> {
  const proxy = chooseProxy(server, proxyUrl, process.env);
  if (!proxy) return (tls) => directPool(server, tls);
  const { proxiedPool } = await import("./proxied-pool.js");
  return (tls) => proxiedPool(proxy, tls);
}

/** Node hands over each event by itself; letting it finish a socket read first makes a busy watch cheaper. */
async function* gathered(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array, void> {
  for await (const chunk of body) {
    yield chunk;
    await setImmediate();
  }
}

/** Has the shape of `fetch`, which itself is slower, takes no certificates and cannot repeat a header. */
export async function createTransport(server: URL, config: Config, ca: string | undefined): Promise<NodeTransport> {
  const { serverName, insecureSkipVerify } = config.tls ?? {};
  if (ca && insecureSkipVerify) throw new ConfigError("give a certificate authority or skip verification, not both");
  const verification = { ...(serverName && { servername: serverName }), rejectUnauthorized: !insecureSkipVerify };
  const ownHeaders: [string, string][] = [["user-agent", "kubewire"]];
  if (config.compression ?? !isLoopback(server)) ownHeaders.push(["accept-encoding", "gzip"]);
  const makePool = await poolMaker(server, config);
  let current: { pool: Pool; cert: string | undefined } | undefined;

  return {
    identify(cert, key) {
      if (current && current.cert === cert) return;
      // Requests under way finish on the old connections, which then idle out.
      current = { pool: makePool({ ...verification, secureContext: secureContextOf(ca, cert, key) }), cert };
    },
    async fetch(url, init) {
      const target = new URL(url);
      const reply = await current!.pool.request(target, { ...init, headers: [...ownHeaders, ...init.headers] });
      const isGzipped = reply.headers["content-encoding"] === "gzip";
      // A fault on either side reaches the reader through the last stream.
      const body = isGzipped ? pipeline(reply.body, createGunzip({ chunkSize: 2 ** 18 }), () => {}) : reply.body;
      return {
        status: reply.statusCode,
        headers: { get: (name) => reply.headers[name.toLowerCase()]?.toString() ?? null },
        body: target.searchParams.has("watch") ? gathered(body) : body,
      };
    },
    close: async () => current?.pool.destroy(),
  };
}
