import { once } from "node:events";
import type { Server, ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { KubewireError } from "kubewire/runtime";
import { pollUntil } from "../../core/async/retry.js";
import { untilAborted } from "../signals.js";

/** Where a server listens. */
export interface Address {
  /** 0 takes any free one, which `manager.ports` then tells. */
  port: number;
  /** By default every interface, as the kubelet and the API server need. */
  host?: string | undefined;
}

/** How long a server that is stopping waits for the requests that it is answering. */
export const drainMs = 5000;

/** Node would take a missing port for any, and text for the path of a socket. */
export function checkAddress(option: string, address: Partial<Address> | undefined): void {
  const port = address?.port;
  if (!(Number.isInteger(port) && port! >= 0 && port! < 2 ** 16)) {
    throw new KubewireError(`${option}.port must be a number from 0 to 65535, got ${JSON.stringify(port)}`);
  }
}

/** Serves until the signal aborts. */
export async function listen(
  server: Server,
  { port, host }: Address,
  signal: AbortSignal,
  onListening: (port: number) => void,
): Promise<void> {
  const sockets = new Set<Socket>();
  let answering = 0;
  server.on("connection", (socket: Socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  server.prependListener("request", (_, response: ServerResponse) => {
    answering++;
    response.once("close", () => answering--);
    if (signal.aborted) response.shouldKeepAlive = false;
  });
  await once(server.listen(port, host), "listening");
  onListening((server.address() as AddressInfo).port);
  try {
    await Promise.race([untilAborted(signal), new Promise((_, reject) => server.on("error", reject))]);
  } finally {
    server.close();
    await pollUntil(() => answering === 0, { intervalMs: 10, timeoutMs: drainMs });
    // `close` alone would wait for the API server's spare connections, which it keeps for 90 seconds.
    for (const socket of sockets) socket.destroy();
  }
}
