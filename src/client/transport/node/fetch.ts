import { pipeline } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { createGunzip } from "node:zlib";
import { ConfigError, isLoopback } from "../../../core/urls.js";
import type { Route } from "../../../net/dial.js";
import { createPool, type Pool } from "../../../net/pool.js";
import { chooseProxy } from "../../../net/proxy.js";
import type { Config, Fetch } from "../../config/settings.js";

export interface NodeTransport {
  fetch: Fetch;
  /** Sets the authority and the client certificate of new requests. Must be called before the first. */
  identify(identity: NonNullable<Route["identity"]>): void;
  close(): void;
}

function poolOn(route: Route): Pool {
  if (!route.identity?.cert !== !route.identity?.key)
    throw new ConfigError("a client certificate and its key must be given together");
  try {
    return createPool(route);
  } catch (error) {
    throw new ConfigError(`the client certificate or its key is unusable: ${(error as NodeJS.ErrnoException).code}`);
  }
}

/** Node hands over each event by itself; letting it finish a socket read first makes a busy watch cheaper. */
async function* gathered(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array, void> {
  for await (const chunk of body) {
    yield chunk;
    await setImmediate();
  }
}

/** Has the shape of `fetch`, which itself is slower, takes no certificates and cannot repeat a header. */
export function createTransport(server: URL, config: Config): NodeTransport {
  const { ca, caFile, serverName, insecureSkipVerify } = config.tls ?? {};
  if ((ca || caFile) && insecureSkipVerify)
    throw new ConfigError("give a certificate authority or skip verification, not both");
  const route = { server, proxy: chooseProxy(server, config.proxyUrl, process.env), serverName, insecureSkipVerify };
  const ownHeaders: [string, string][] = [["user-agent", "kubewire"]];
  if (config.compression ?? !isLoopback(server)) ownHeaders.push(["accept-encoding", "gzip"]);
  let current: { pool: Pool; certificates: string } | undefined;

  return {
    identify(identity) {
      const certificates = `${identity.ca} ${identity.cert}`;
      // Requests under way finish on the old connections, which then idle out.
      if (current?.certificates !== certificates) current = { pool: poolOn({ ...route, identity }), certificates };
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
    close: () => current?.pool.destroy(),
  };
}
