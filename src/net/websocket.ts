import type { Socket } from "node:net";
import { WebSocket } from "ws";
import { createChunkQueue } from "../core/streams/chunk-queue.js";
import {
  abnormalClosure,
  connectionLost,
  maxUnconfirmedBytes,
  type MessageSocket,
} from "../core/streams/message-socket.js";
import type { Dial, Route } from "./dial.js";
import { startHeartbeat } from "./heartbeat.js";
import { refuseOnBun } from "./node-http.js";
import { addressOn, type PoolReply, type PoolRequest } from "./pool.js";

/** The reply to a handshake: a socket, or a refusal with its body. */
export type Upgrade = Omit<PoolReply, "body"> & { body?: PoolReply["body"]; socket?: MessageSocket };

/** `pingReadDeadline` in client-go's tools/remotecommand/websocket.go. */
const maxSilenceMs = 60_000;

/** This much input fits into the pipes behind the server, whether or not anything reads it. */
const surelyBufferedBytes = 2 ** 15;

const maxUnsentBytes = 2 ** 16;

/**
 * A server that ends before it has read all our input resets the connection. Node would drop the socket at the next
 * write, with the server's last messages unread. The reader still learns that the connection has ended.
 */
function ignoreFailedWrites(socket: Socket): void {
  const [write, writeMany] = [socket._write.bind(socket), socket._writev!.bind(socket)];
  socket._write = (chunk, encoding, done) => write(chunk, encoding, () => done());
  socket._writev = (chunks, done) => writeMany(chunks, () => done());
}

function messagesOf(webSocket: WebSocket, socket: Socket): MessageSocket {
  const queue = createChunkQueue(() => webSocket.resume());
  // Each ping carries the count of bytes sent before it. The server reads in order, so its pong confirms that many.
  let [sentBytes, pingedBytes, confirmedBytes] = [0, 0, 0];
  let isTracking = false;
  const ping = (): void => webSocket.ping(`${(pingedBytes = sentBytes)}`);
  ignoreFailedWrites(socket);
  webSocket
    .on("message", (message: Buffer) => queue.push(message) || webSocket.pause())
    .on("pong", (echo) => (confirmedBytes = Number(echo) || confirmedBytes))
    .on("error", (error) => queue.end({ error }))
    .on("close", (code) => queue.end(code === abnormalClosure ? { error: connectionLost() } : undefined));
  startHeartbeat(socket, {
    maxSilenceMs,
    // A server that has finished answers a ping with a reset, which drops what we have yet to read.
    ping: () => webSocket.isPaused || ping(),
    // Input that the pod has not read holds up the pings behind it.
    isSilenceExpected: () => webSocket.isPaused || (sentBytes > surelyBufferedBytes && confirmedBytes < sentBytes),
    onDead(error) {
      queue.end({ error });
      webSocket.terminate();
    },
  });
  return {
    protocol: webSocket.protocol,
    read: queue.read,
    send: (message) =>
      new Promise((resolve) => {
        if (isTracking && sentBytes + message.length - pingedBytes > maxUnconfirmedBytes / 2) ping();
        sentBytes += message.length;
        webSocket.send(message, () => resolve());
        if (webSocket.bufferedAmount < maxUnsentBytes) resolve();
      }),
    trackUnconfirmedBytes() {
      isTracking = true;
      return () => sentBytes - confirmedBytes;
    },
    end: () => webSocket.close(),
  };
}

/** Opens a WebSocket over a connection of its own. */
export async function openWebSocket(
  route: Route,
  dial: Dial,
  url: URL,
  protocols: string[],
  { headers, signal }: PoolRequest,
): Promise<Upgrade> {
  refuseOnBun("a connection into a pod");
  const socket = await dial(signal);
  const abort = (): unknown => socket.destroy();
  signal.addEventListener("abort", abort);
  socket.on("error", () => {}).once("close", () => signal.removeEventListener("abort", abort));
  if (signal.aborted) abort();
  const address = addressOn(route, url);
  const webSocket = new WebSocket(url, protocols, {
    createConnection: () => socket,
    headers: address.headers,
    perMessageDeflate: false,
    finishRequest(request) {
      request.path = address.path;
      for (const [name, value] of headers) request.appendHeader(name, value);
      request.end();
    },
  });
  return new Promise((resolve, reject) => {
    webSocket
      .on("error", reject)
      .once("unexpected-response", (_, body) => {
        resolve({ statusCode: body.statusCode!, headers: body.headers, body: body.once("close", abort) });
      })
      .once("upgrade", ({ headers }) => {
        webSocket.once("open", () => resolve({ statusCode: 101, headers, socket: messagesOf(webSocket, socket) }));
      });
  });
}
