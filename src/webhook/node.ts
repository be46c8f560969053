// Adapter packages import Node's modules, which would tie the whole entry point to Node. This imports only types.
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Webhook } from "./review.js";

function toRequest(incoming: IncomingMessage, signal: AbortSignal): Request {
  const { method = "GET", url, headersDistinct } = incoming;
  const headers = Object.entries(headersDistinct).map(([name, values]): [string, string] => [name, values!.join(", ")]);
  const body = method === "GET" || method === "HEAD" ? undefined : incoming.iterator({ destroyOnReturn: false });
  return new Request(`https://localhost${url}`, { method, headers, body, signal, duplex: "half" } as RequestInit);
}

/** The API server keeps an idle connection for 90 seconds, and fails a call that races our closing it. */
const idleMs = 120_000;

function outlastApiServer({ socket }: IncomingMessage): void {
  const { server } = socket as { server?: Server };
  // The second applies to a spare connection that has carried no request yet.
  for (const limit of ["keepAliveTimeout", "headersTimeout"] as const) {
    if (server?.[limit] && server[limit] < idleMs) server[limit] = idleMs;
  }
}

/**
 * A listener for `https.createServer`. It raises the server's `keepAliveTimeout` and `headersTimeout` to two minutes,
 * because the API server keeps idle connections for 90 seconds.
 *
 * To renew the certificate, call `server.setSecureContext`. If only the API server may call, set the server's
 * `requestCert` and `ca`.
 */
export function toNodeListener(webhook: Webhook): (request: IncomingMessage, response: ServerResponse) => void {
  return async (incoming, outgoing) => {
    outlastApiServer(incoming);
    const controller = new AbortController();
    outgoing.once("close", () => outgoing.writableFinished || controller.abort());
    try {
      const response = await webhook(toRequest(incoming, controller.signal));
      const body = new Uint8Array(await response.arrayBuffer());
      // The rest of an oversized review is dropped, so that its sender gets to read the refusal.
      incoming.removeAllListeners("readable").resume();
      outgoing.writeHead(response.status, [...response.headers].flat()).end(body);
    } catch (error) {
      console.error("kubewire: a request to a webhook failed:", error);
      outgoing.writeHead(500).end();
    }
  };
}
