// Adapter packages import Node's modules, which would tie the whole entry point to Node. This imports only types.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Webhook } from "./review.js";

function toRequest(incoming: IncomingMessage, signal: AbortSignal): Request {
  const { method = "GET", url, headersDistinct } = incoming;
  const headers = Object.entries(headersDistinct).map(([name, values]): [string, string] => [name, values!.join(", ")]);
  const body = method === "GET" || method === "HEAD" ? undefined : incoming.iterator({ destroyOnReturn: false });
  return new Request(`https://localhost${url}`, { method, headers, body, signal, duplex: "half" } as RequestInit);
}

/** A listener for `https.createServer`. */
export function toNodeListener(webhook: Webhook): (request: IncomingMessage, response: ServerResponse) => void {
  return async (incoming, outgoing) => {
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
