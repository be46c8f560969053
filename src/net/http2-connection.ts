// One HTTP/2 connection. Mirrors `ClientConn` in golang.org/x/net/http2/transport.go.
import { connect, constants, type ClientHttp2Stream, type OutgoingHttpHeaders } from "node:http2";
import type { Socket } from "node:net";
import { createChunkQueue, type ChunkQueue } from "../core/streams/chunk-queue.js";
import { connectionLost } from "../core/streams/message-socket.js";
import { UnsentError } from "./dial.js";
import { startHeartbeat } from "./heartbeat.js";
import { idleConnectionMs, type PoolReply, type PoolRequest } from "./pool.js";

export type Http2Reply = PoolReply<AsyncIterable<Uint8Array>>;

export interface Http2Connection {
  /** `starting` lasts until the server has said how many streams it takes. */
  state(): "starting" | "busy" | "idle" | "closed";
  hasRoom(): boolean;
  /** Gives undefined if the server has said GOAWAY and has not taken the request, which can then go elsewhere. */
  request(url: URL, init: PoolRequest, onClose: () => void): Promise<Http2Reply | undefined>;
  destroy(): void;
}

/** Go's windows. A stream that is not read fills only its own, so it holds up no other. */
const streamWindow = 4 * 2 ** 20;
const connectionWindow = 2 ** 30;

/** `pingTimeoutSeconds` in apimachinery's pkg/util/net/http.go. */
const maxSilenceMs = 15_000;

/** A connection has numbers for only 2^30 streams. */
const maxRequests = 2 ** 29;

const sessionOptions = {
  settings: { enablePush: false, initialWindowSize: streamWindow, maxFrameSize: 2 ** 20 },
  // In megabytes. Node counts the bodies on their way out, and past 10 it would fail replies.
  maxSessionMemory: 4096,
  // Each warning is a header.
  maxHeaderListPairs: 2000,
  // The server's limit. A selector can be long.
  maxSendHeaderBlockLength: 2 ** 20,
};

function headersOf(url: URL, { method, headers }: PoolRequest, body: Uint8Array | undefined): OutgoingHttpHeaders {
  const all: Record<string, string | string[]> = Object.create(null);
  for (const [givenName, value] of headers) {
    const name = givenName.toLowerCase();
    all[name] = name in all ? [all[name]!, value].flat() : value;
  }
  if (body) all["content-length"] = `${body.length}`;
  return Object.assign(all, { ":method": method, ":authority": url.host, ":path": url.pathname + url.search });
}

/** Chunks that wait together are handed over as one, as a socket's are. */
async function* chunksOf(queue: ChunkQueue): AsyncGenerator<Uint8Array, void> {
  for (let first; (first = await queue.read());) {
    const rest = queue.takeAll();
    yield rest.length > 0 ? Buffer.concat([first, ...rest]) : first;
  }
}

/** `onChange` is called whenever there may be room for another request, or the connection has ended. */
export function openHttp2Connection(server: URL, socket: Socket, onChange: () => void): Http2Connection {
  const session = connect(server.origin, { ...sessionOptions, createConnection: () => socket });
  let [streams, requests] = [0, 0];
  let maxStreams: number | undefined;
  let goaway: { code: number; lastStreamId: number } | undefined;
  /** While this is set, new requests go to other connections. An answer to a ping clears it. */
  let mayBeDead = false;
  const idleTimer = setTimeout(() => streams === 0 && session.destroy(), idleConnectionMs).unref();

  function ping(): void {
    if (session.destroyed) return;
    // After GOAWAY, Node sends no ping. Settings are acknowledged just as well.
    if (session.closed) return session.settings({});
    session.ping((error) => {
      if (!error) mayBeDead = false;
      onChange();
    });
  }

  function avoidUntilPong(): void {
    if (mayBeDead) return;
    mayBeDead = true;
    ping();
  }

  function fail(error: Error): void {
    session.destroy(error);
    // Node would wait for the peer to close its side.
    socket.destroy();
  }

  /** Only a connection that has streams keeps the process alive. */
  function countStream(change: 1 | -1): void {
    streams += change;
    // On a closed socket, each call of `ref` or `unref` would add a listener.
    if (socket.destroyed) return;
    if (streams > 0) return void socket.ref();
    socket.unref();
    idleTimer.refresh();
  }

  const isPastGoaway = ({ id = Infinity }: ClientHttp2Stream): boolean =>
    goaway !== undefined && id > goaway.lastStreamId;

  /** Only GOAWAY and REFUSED_STREAM prove that the server has not acted on a request: RFC 9113, section 8.7. */
  const wasRefused = (stream: ClientHttp2Stream): boolean =>
    isPastGoaway(stream) || (!goaway?.code && stream.rstCode === constants.NGHTTP2_REFUSED_STREAM);

  session
    .once("connect", () => session.destroyed || session.setLocalWindowSize(connectionWindow))
    .on("remoteSettings", ({ maxConcurrentStreams = Infinity }) => {
      maxStreams = Math.max(maxConcurrentStreams, 1);
      onChange();
    })
    .on("goaway", (code, lastStreamId) => (goaway = { code, lastStreamId }))
    // Each stream gets the error too.
    .on("error", () => {});
  socket
    // After GOAWAY, Node would take a reset for the clean end of every stream.
    .prependListener("error", (error) => session.destroy(error))
    .once("close", () => (clearTimeout(idleTimer), onChange()))
    .unref();
  startHeartbeat(socket, {
    maxSilenceMs,
    ping: (silentMs) => (silentMs > 0 ? avoidUntilPong() : ping()),
    onDead: fail,
  });

  const isOpen = (): boolean => !session.closed && !session.destroyed && !socket.destroyed;

  return {
    state: () => (streams > 0 ? (isOpen() && !maxStreams ? "starting" : "busy") : isOpen() ? "idle" : "closed"),
    hasRoom: () => isOpen() && !mayBeDead && streams < (maxStreams ?? 1) && requests < maxRequests,
    destroy: () => fail(connectionLost()),
    request: (url, init, onClose) =>
      new Promise((resolve, reject) => {
        const { signal } = init;
        const body = typeof init.body === "string" ? Buffer.from(init.body) : init.body;
        const stream = session.request(headersOf(url, init, body), { endStream: !body });
        const queue = createChunkQueue(() => stream.resume());
        let hasReply = false;
        let isOver = false;
        let failure: Error | undefined;

        function abort(): void {
          // A request that got no answer in time may be the first sign of a dead connection.
          if (!hasReply || signal.reason?.code === "ETIMEDOUT") avoidUntilPong();
          queue.discard();
          stream.close(constants.NGHTTP2_CANCEL);
          finish();
        }

        function finish(): void {
          if (isOver) return;
          isOver = true;
          signal.removeEventListener("abort", abort);
          stream.removeAllListeners("data");
          for (let chunk; (chunk = stream.read());) queue.push(chunk);
          // Node also reports a plain end for a stream that was cut off. Only the code tells them apart.
          if (hasReply)
            queue.end(stream.rstCode || signal.aborted ? { error: failure ?? connectionLost() } : undefined);
          else if (!wasRefused(stream)) reject(failure ?? connectionLost());
          // Some request got through on this connection, so moving to the next one cannot go on for ever.
          else if (isPastGoaway(stream) && goaway!.lastStreamId > 0) resolve(undefined);
          else reject(new UnsentError("the server refused the stream", "ERR_HTTP2_REFUSED_STREAM"));
          // The server may have answered before it took the whole body.
          if (!stream.writableFinished || signal.aborted) stream.destroy();
          countStream(-1);
          onClose();
          onChange();
        }

        requests++;
        countStream(1);
        signal.addEventListener("abort", abort);
        stream
          .on("response", ({ ":status": statusCode, ...headers }) => {
            hasReply = true;
            resolve({ statusCode: statusCode!, headers, body: chunksOf(queue) });
          })
          .on("data", (chunk: Buffer) => queue.push(chunk) || stream.pause())
          .on("error", (error) => (failure = error))
          .on("end", () => stream.destroyed || finish())
          .on("close", finish);
        if (body) stream.end(body);
      }),
  };
}
