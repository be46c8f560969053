// A browser's WebSocket, in the shape of the transport.
import { createChunkQueue } from "../../core/streams/chunk-queue.js";
import { abnormalClosure, connectionLost, type MessageSocket } from "../../core/streams/message-socket.js";
import { pollUntil } from "../../core/async/retry.js";
import { ConfigError } from "../../core/input/urls.js";
import type { Fetch, FetchInit, FetchReply } from "../config/settings.js";
import { toBase64Url } from "./request.js";

const keepAliveMs = 5000;
const maxUnsentBytes = 2 ** 20;

/**
 * A browser sends no headers with a handshake, so a token goes as a subprotocol: `ProtocolAuthenticator` in apiserver's
 * pkg/authentication/request/websocket/protocol.go. Leaving out any other credential would act as someone else.
 */
function credentialProtocols(headers: FetchInit["headers"]): string[] {
  return headers.flatMap(([name, value]) => {
    if (!/^(authorization|impersonate-.*)$/i.test(name)) return [];
    const token = /^authorization Bearer (.+)/i.exec(`${name} ${value}`)?.[1];
    if (!token) throw new ConfigError("a browser's WebSocket can carry a token, but no password and no impersonation");
    const bytes = Uint8Array.from(token, (character) => character.charCodeAt(0));
    return [`base64url.bearer.authorization.k8s.io.${toBase64Url(bytes)}`];
  });
}

function messagesOf(webSocket: WebSocket): MessageSocket {
  const queue = createChunkQueue();
  // A page cannot ping, but the server ignores an empty message.
  const timer = setInterval(() => webSocket.send(new Uint8Array()), keepAliveMs);
  webSocket.binaryType = "arraybuffer";
  webSocket.addEventListener("message", ({ data }) => queue.push(new Uint8Array(data)));
  webSocket.addEventListener("close", ({ code }) => {
    clearInterval(timer);
    queue.end(code === abnormalClosure ? { error: connectionLost() } : undefined);
  });
  const isOpen = (): boolean => webSocket.readyState === WebSocket.OPEN;
  return {
    protocol: webSocket.protocol,
    read: queue.read,
    async send(message) {
      if (isOpen()) webSocket.send(message);
      await pollUntil(() => !isOpen() || webSocket.bufferedAmount <= maxUnsentBytes, { intervalMs: 5 });
    },
    trackUnconfirmedBytes: () => () => webSocket.bufferedAmount,
    end: () => webSocket.close(),
  };
}

export async function openBrowserSocket(fetch: Fetch, url: string, init: FetchInit): Promise<FetchReply> {
  const { protocols = [], ...plain } = init;
  const { signal, headers } = plain;
  signal.throwIfAborted();
  const webSocket = new WebSocket(url.replace(/^http/, "ws"), [...protocols, ...credentialProtocols(headers)]);
  signal.addEventListener("abort", () => webSocket.close());
  const socket = await new Promise<MessageSocket | undefined>((resolve) => {
    webSocket.addEventListener("open", () => resolve(messagesOf(webSocket)));
    webSocket.addEventListener("close", () => resolve(undefined));
  });
  if (socket) return { status: 101, headers: new Headers(), body: null, socket };
  // A browser hides why a handshake failed. The same request without the upgrade runs nothing, and is told why.
  const reply = await fetch(url, plain);
  if ([400, 401, 403, 404].includes(reply.status)) return reply;
  throw new Error("the WebSocket did not open");
}
