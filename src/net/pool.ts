import { Agent, request, type ClientRequestArgs, type IncomingMessage } from "node:http";
import type { Duplex, Readable } from "node:stream";
import { basicAuthorization, createDialer, isForwarded, type Route } from "./dial.js";

export interface PoolRequest {
  method: string;
  /** A name can repeat. */
  headers: [string, string][];
  body?: string | Uint8Array | undefined;
  signal: AbortSignal;
}

export interface PoolReply {
  statusCode: number;
  headers: Record<string, string | string[] | undefined>;
  body: Readable;
}

/** Connections along one route. */
export interface Pool {
  request(url: URL, init: PoolRequest): Promise<PoolReply>;
  destroy(): void;
}

/** Less than the idle limit of the server and of common load balancers, so that a write never races their close. */
const idleConnectionMs = 25_000;

/** Throws if the route's certificate or its key is unusable. */
export function createPool(route: Route): Pool {
  const dial = createDialer(route);
  const agent = Object.assign(new Agent({ keepAlive: true, timeout: idleConnectionMs }), {
    createConnection(options: { dialSignal: AbortSignal }, done: (error: Error | null, socket?: Duplex) => void): void {
      dial(options.dialSignal).then((socket) => done(null, socket), done);
    },
  });
  const forwarder = isForwarded(route) ? route.proxy : undefined;
  const login = forwarder && basicAuthorization(forwarder);

  return {
    request: (url, { method, headers, body, signal }) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        let reply: IncomingMessage | undefined;
        const path = (forwarder ? url.origin : "") + url.pathname + url.search;
        const options = { method, path, agent, headers: { host: url.host }, dialSignal: signal } as ClientRequestArgs;
        const outgoing = request(options, (incoming) => {
          reply = incoming;
          resolve({ statusCode: reply.statusCode!, headers: reply.headers, body: reply });
        });
        outgoing.on("error", reject);
        // Node's own `signal` option crashes the process if it aborts a reply that has arrived but is not yet read.
        const abort = (): unknown => (reply ?? outgoing).destroy();
        signal.addEventListener("abort", abort);
        outgoing.on("close", () => signal.removeEventListener("abort", abort));
        for (const [name, value] of headers) outgoing.appendHeader(name, value);
        if (login) outgoing.setHeader("proxy-authorization", login);
        // Text would make Node write the headers as UTF-8 too, and a DELETE gets no length by itself.
        const bytes = typeof body === "string" ? Buffer.from(body) : body;
        if (bytes) outgoing.setHeader("content-length", bytes.length);
        outgoing.end(bytes);
      }),
    destroy: () => agent.destroy(),
  };
}
