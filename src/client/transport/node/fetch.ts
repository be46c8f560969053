import { pipeline } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { createGunzip } from "node:zlib";
import { ConfigError, isLoopback } from "../../../core/input/urls.js";
import { createConnections, type Connections } from "../../../net/connections.js";
import type { Route } from "../../../net/dial.js";
import type { PoolReply } from "../../../net/pool.js";
import { chooseProxy } from "../../../net/proxy.js";
import type { Config, Fetch, FetchInit, FetchReply } from "../../config/settings.js";

export interface NodeTransport {
  fetch: Fetch;
  upgrade: Fetch;
  /** Sets the authority and the client certificate of new requests. Must be called before the first. */
  setIdentity(identity: NonNullable<Route["identity"]>): void;
  close(): void;
}

function connectionsOn(route: Route, mayUseHttp2: boolean): Connections {
  if (!route.identity?.cert !== !route.identity?.key)
    throw new ConfigError("a client certificate and its key must be given together");
  try {
    return createConnections(route, mayUseHttp2);
  } catch (error) {
    throw new ConfigError(`the client certificate or its key is unusable: ${(error as NodeJS.ErrnoException).code}`);
  }
}

/** Node hands over each event by itself; letting it finish a socket read first makes a busy watch cheaper. */
async function* inBatches(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array, void> {
  for await (const chunk of body) {
    yield chunk;
    await setImmediate();
  }
}

const headersOf = (headers: PoolReply["headers"]): FetchReply["headers"] => ({
  get: (name) => headers[name.toLowerCase()]?.toString() ?? null,
  forEach(visit) {
    for (const name in headers) for (const value of [headers[name] ?? []].flat()) visit(value, name);
  },
});

type HeaderList = FetchInit["headers"];

const withDefaults = (given: HeaderList, defaults: HeaderList): HeaderList => [
  ...defaults.filter(([name]) => !given.some(([other]) => other.toLowerCase() === name)),
  ...given,
];

/** Has the shape of `fetch`, which itself is slower, takes no certificates and cannot repeat a header. */
export function createTransport(server: URL, config: Config): NodeTransport {
  const { ca, caFile, serverName, insecureSkipVerify } = config.tls ?? {};
  if ((ca || caFile) && insecureSkipVerify)
    throw new ConfigError("give a certificate authority or skip verification, not both");
  const route = { server, proxy: chooseProxy(server, config.proxyUrl, process.env), serverName, insecureSkipVerify };
  const mayUseHttp2 = config.http2 ?? !process.env["DISABLE_HTTP2"];
  const userAgent: [string, string] = ["user-agent", "kubewire"];
  const ownHeaders = [userAgent];
  if (config.compression ?? !isLoopback(server)) ownHeaders.push(["accept-encoding", "gzip"]);
  let current: { connections: Connections; certificates: string } | undefined;

  return {
    setIdentity(identity) {
      const certificates = `${identity.ca} ${identity.cert}`;
      if (current?.certificates === certificates) return;
      // Requests under way finish on the old connections, which then idle out.
      current = { connections: connectionsOn({ ...route, identity }, mayUseHttp2), certificates };
    },
    async fetch(url, init) {
      const headers = withDefaults(init.headers, ownHeaders);
      const reply = await current!.connections.request(new URL(url), { ...init, headers });
      const hasBody = init.method !== "HEAD" && reply.statusCode !== 204 && reply.statusCode !== 304;
      const isGzipped = hasBody && reply.headers["content-encoding"] === "gzip";
      // A fault on either side reaches the reader through the last stream.
      const body = isGzipped ? pipeline(reply.body, createGunzip({ chunkSize: 2 ** 18 }), () => {}) : reply.body;
      return {
        status: reply.statusCode,
        headers: headersOf(reply.headers),
        body: init.lane === "watch" ? inBatches(body) : body,
      };
    },
    async upgrade(url, { protocols = [], ...init }) {
      const { openWebSocket } = await import("../../../net/websocket.js");
      const handshake = { ...init, headers: withDefaults(init.headers, [userAgent]) };
      const reply = await openWebSocket(route, current!.connections.dial, new URL(url), protocols, handshake);
      const { statusCode, headers, body = null, socket } = reply;
      return { status: statusCode, headers: headersOf(headers), body, socket };
    },
    close: () => current?.connections.destroy(),
  };
}
