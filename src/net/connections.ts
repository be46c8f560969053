// All of a client's connections along one route: HTTP/2 where the server has it, otherwise HTTP/1.1.
import type { Socket } from "node:net";
import { createDialer, type Dial, type Route } from "./dial.js";
import { createHttp2Pool } from "./http2-pool.js";
import { acceptsOwnSockets } from "./node-http.js";
import { createPool, type PoolReply, type PoolRequest } from "./pool.js";

export interface Connections {
  request(url: URL, init: PoolRequest): Promise<PoolReply<AsyncIterable<Uint8Array>>>;
  /** Opens a connection outside the pools. */
  dial: Dial;
  destroy(): void;
}

/** Throws if the route's certificate or its key is unusable. */
export function createConnections(route: Route, mayUseHttp2: boolean): Connections {
  const dial = createDialer(route);
  /** The connection on which the server chose HTTP/1.1, until a request takes it. */
  const spares: Socket[] = [];
  const http1 = createPool(route, async (signal) => spares.pop() ?? dial(signal));
  function keepSpare(socket: Socket): void {
    spares.push(socket.on("error", () => {}));
    setImmediate(() => spares.pop()?.destroy());
  }
  const http2 =
    mayUseHttp2 && route.server.protocol === "https:" ? createHttp2Pool(route.server, dial, keepSpare) : undefined;

  return {
    dial,
    async request(url, init) {
      // The server spends more on each item of a list over HTTP/2, which makes a large one up to a fifth slower.
      const reply = init.lane === "list" && acceptsOwnSockets ? undefined : await http2?.request(url, init);
      return reply ?? http1.request(url, init);
    },
    destroy() {
      http2?.destroy();
      http1.destroy();
    },
  };
}
