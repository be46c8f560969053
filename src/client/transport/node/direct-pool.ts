import * as http from "node:http";
import * as https from "node:https";
import type { Readable } from "node:stream";
import type { ConnectionOptions } from "node:tls";
import type { FetchInit } from "../../config/settings.js";

export interface PoolReply {
  statusCode: number;
  headers: Record<string, string | string[] | undefined>;
  body: Readable;
}

/** Connections to one server under one client certificate. */
export interface Pool {
  request(url: URL, init: FetchInit): Promise<PoolReply>;
  destroy(): void | Promise<void>;
}

/** Less than the idle limit of the server and of common load balancers, so that a write never races their close. */
export const idleConnectionMs = 30_000;

/** Node's own client needs no loading, and an abort frees its socket even during a handshake. */
export function directPool(server: URL, tls: ConnectionOptions): Pool {
  const { Agent, request } = server.protocol === "https:" ? https : http;
  const agent = new Agent({ ...tls, keepAlive: true, timeout: idleConnectionMs });
  return {
    request: (url, { method, headers, body, signal }) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        let reply: http.IncomingMessage | undefined;
        const outgoing = request(url, { method, agent }, (incoming) => {
          reply = incoming;
          resolve({ statusCode: reply.statusCode!, headers: reply.headers, body: reply });
        });
        outgoing.on("error", reject);
        // Node's own `signal` option crashes the process if it aborts a reply that has arrived but is not yet read.
        const abort = (): unknown => (reply ?? outgoing).destroy();
        signal.addEventListener("abort", abort);
        outgoing.on("close", () => signal.removeEventListener("abort", abort));
        for (const [name, value] of headers) outgoing.appendHeader(name, value);
        // Text would make Node write the headers as UTF-8 too, and a DELETE gets no length by itself.
        const bytes = typeof body === "string" ? Buffer.from(body) : body;
        if (bytes) outgoing.setHeader("content-length", bytes.length);
        outgoing.end(bytes);
      }),
    destroy: () => agent.destroy(),
  };
}
