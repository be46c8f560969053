import type { ClientRequestArgs, IncomingMessage } from "node:http";
import type { Duplex, Readable } from "node:stream";
import { isLongRunning, type Lane } from "../core/async/lanes.js";
import { createSlots } from "../core/async/slots.js";
import { hostOf } from "../core/input/urls.js";
import { basicAuthorization, createDialer, isForwarded, type Dial, type Route } from "./dial.js";
import { refuseOnBun, http } from "./node-http.js";
import { portOf } from "./proxy.js";

export interface PoolRequest {
  method: string;
  /** A name can repeat. */
  headers: [string, string][];
  body?: string | Uint8Array | undefined;
  signal: AbortSignal;
  lane?: Lane | undefined;
}

export interface PoolReply<Body = Readable> {
  statusCode: number;
  headers: Record<string, string | string[] | undefined>;
  body: Body;
}

/** HTTP/1.1 connections along one route. */
export interface Pool {
  request(url: URL, init: PoolRequest): Promise<PoolReply>;
  destroy(): void;
}

/** Less than the idle limit of the server and of common load balancers, so that a write never races their close. */
export const idleConnectionMs = 25_000;

/** Over HTTP/1.1, each request takes a connection. */
const maxRequests = 32;

const maxLeaseRequests = 4;

/** Runs `send` when it is the request's turn. `send` calls `release` when the reply has ended, unless it gives none. */
type RunInTurn = <T>(init: PoolRequest, send: (release: () => void) => Promise<T>) => Promise<T>;

/** Lets `count` requests run at a time. Long-running ones neither wait nor count, so that they starve no other. */
export function limitRequests(count: number): RunInTurn {
  const [takeLeaseSlot, takeOtherSlot] = [createSlots(maxLeaseRequests), createSlots(count)];
  return async ({ lane, signal }, send) => {
    const takeSlot = lane === "lease" ? takeLeaseSlot : takeOtherSlot;
    const release = isLongRunning(lane) ? () => {} : await takeSlot(signal);
    let reply;
    try {
      return (reply = await send(release));
    } finally {
      if (!reply) release();
    }
  };
}

/** The path and the `Host` header of a request. A proxy that forwards plain HTTP gets the whole URL, and its login. */
export function addressOn(route: Route, url: URL): { path: string; headers: Record<string, string> } {
  const forwarder = isForwarded(route) ? route.proxy : undefined;
  const login = forwarder && basicAuthorization(forwarder);
  return {
    path: (forwarder ? url.origin : "") + url.pathname + url.search,
    headers: { host: url.host, ...(login && { "proxy-authorization": login }) },
  };
}

/** Throws if the route's certificate or its key is unusable. */
export function createPool(route: Route, dial: Dial = createDialer(route)): Pool {
  const runInTurn = limitRequests(maxRequests);
  const agent = Object.assign(new http.Agent({ keepAlive: true, timeout: idleConnectionMs }), {
    createConnection(options: { dialSignal: AbortSignal }, done: (error: Error | null, socket?: Duplex) => void): void {
      dial(options.dialSignal).then((socket) => done(null, socket), done);
    },
  });

  const send = (url: URL, { method, headers, body, signal }: PoolRequest, onClose: () => void): Promise<PoolReply> =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      if (route.proxy || url.protocol !== "http:") refuseOnBun("HTTP/1.1 with TLS or a proxy");
      let reply: IncomingMessage | undefined;
      const place = { host: hostOf(url), port: portOf(url), ...addressOn(route, url) };
      const options = { ...place, method, agent, dialSignal: signal } as ClientRequestArgs;
      const outgoing = http.request(options, (incoming) => {
        reply = incoming;
        resolve({ statusCode: reply.statusCode!, headers: reply.headers, body: reply });
      });
      outgoing.on("error", reject);
      // Node's own `signal` option crashes the process if it aborts a reply that has arrived but is not yet read.
      const abort = (): unknown => (reply ?? outgoing).destroy();
      signal.addEventListener("abort", abort);
      outgoing.on("close", () => {
        signal.removeEventListener("abort", abort);
        onClose();
      });
      for (const [name, value] of headers) outgoing.appendHeader(name, value);
      // Text would make Node write the headers as UTF-8 too, and a DELETE gets no length by itself.
      const bytes = typeof body === "string" ? Buffer.from(body) : body;
      if (bytes) outgoing.setHeader("content-length", bytes.length);
      outgoing.end(bytes);
    });

  return {
    request: (url, init) => runInTurn(init, (release) => send(url, init, release)),
    destroy: () => agent.destroy(),
  };
}
