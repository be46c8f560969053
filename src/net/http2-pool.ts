// Spreads requests over as few HTTP/2 connections as will hold them. Mirrors `clientConnPool` in
// golang.org/x/net/http2/client_conn_pool.go.
import type { Socket } from "node:net";
import type { TLSSocket } from "node:tls";
import type { Dial } from "./dial.js";
import type { Http2Connection, Http2Reply } from "./http2-connection.js";
import { limitRequests, type PoolRequest } from "./pool.js";

export interface Http2Pool {
  /** Gives undefined, with nothing sent, once the server has chosen HTTP/1.1. */
  request(url: URL, init: PoolRequest): Promise<Http2Reply | undefined>;
  destroy(): void;
}

interface Waiter {
  /** Gets no connection if the server has chosen HTTP/1.1. */
  start(connection?: Http2Connection): void;
  fail(error: unknown): void;
}

/** Fewer than the 300 that the server's default flow control queues for one user before it answers 429. */
const maxRequests = 200;

/** `onHttp1` gets the connection on which the server chose HTTP/1.1. */
export function createHttp2Pool(server: URL, dial: Dial, onHttp1: (socket: Socket) => void): Http2Pool {
  const runInTurn = limitRequests(maxRequests);
  const waiting = new Set<Waiter>();
  let connections: Http2Connection[] = [];
  let dialing: AbortController | undefined;
  let isHttp1 = false;

  async function addConnection({ signal }: AbortController): Promise<void> {
    const { openHttp2Connection } = await import("./http2-connection.js");
    const socket = await dial(signal, ["h2", "http/1.1"]);
    if ((socket as TLSSocket).alpnProtocol === "h2") connections.push(openHttp2Connection(server, socket, dispatch));
    else {
      isHttp1 = true;
      onHttp1(socket);
    }
  }

  /** Only one connection is opened at a time. If that fails, every waiting request fails with it. */
  function startDialing(): void {
    const attempt = (dialing = new AbortController());
    void addConnection(attempt)
      .catch((error) => attempt.signal.aborted || waiting.forEach((waiter) => waiter.fail(error)))
      .then(() => {
        dialing = undefined;
        dispatch();
      });
  }

  function dispatch(): void {
    connections = connections.filter((connection) => connection.state() !== "closed");
    for (const waiter of waiting) {
      const connection = connections.find((each) => each.hasRoom());
      if (!connection && !isHttp1) break;
      waiter.start(connection);
    }
    if (waiting.size > 0) {
      if (!dialing && !connections.some((each) => each.state() === "starting")) startDialing();
      // A dial that nobody needs would keep an idle process alive.
    } else if (connections.every((each) => each.state() === "idle")) dialing?.abort();
  }

  /** Waits for room on a connection, and starts the request before any other can take that room. */
  const send = (url: URL, init: PoolRequest, onClose: () => void): Promise<Http2Reply | undefined> =>
    new Promise((resolve, reject) => {
      const { signal } = init;
      signal.throwIfAborted();
      function leave(): void {
        waiting.delete(waiter);
        signal.removeEventListener("abort", abort);
      }
      const abort = (): void => (waiter.fail(signal.reason), dispatch());
      const waiter: Waiter = {
        start: (connection) => (leave(), resolve(connection?.request(url, init, onClose))),
        fail: (error) => (leave(), reject(error)),
      };
      signal.addEventListener("abort", abort);
      waiting.add(waiter);
      dispatch();
    });

  return {
    async request(url, init) {
      while (!isHttp1) {
        const reply = await runInTurn(init, (release) => send(url, init, release));
        if (reply) return reply;
      }
      return undefined;
    },
    destroy() {
      dialing?.abort();
      for (const connection of connections) connection.destroy();
    },
  };
}
