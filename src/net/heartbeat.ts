import type { Socket } from "node:net";

export interface Heartbeat {
  /** How long a connection may leave pings unanswered. */
  maxSilenceMs: number;
  /** Asks for a sign of life. `silentMs` is how long ago the first unanswered ping went out. */
  ping(silentMs: number): void;
  /** Whether the silence may have another cause than a dead connection. */
  isSilenceExpected?(): boolean;
  onDead(error: Error): void;
}

/** `pingPeriod` in client-go's tools/remotecommand/websocket.go. */
const intervalMs = 5000;

/**
 * Pings a silent connection until it closes, which keeps a load balancer from cutting it and finds out if it is dead.
 * Any byte counts as an answer, since a pong can wait behind data. Silence is measured by counting intervals and not by
 * the clock, so that a process that was busy or suspended does not take the connection for dead.
 */
export function startHeartbeat(socket: Socket, { maxSilenceMs, ping, isSilenceExpected, onDead }: Heartbeat): void {
  let bytesRead = socket.bytesRead;
  let silentMs = 0;
  const timer = setInterval(() => {
    const hasReceived = bytesRead !== socket.bytesRead;
    bytesRead = socket.bytesRead;
    if (hasReceived || isSilenceExpected?.()) silentMs = 0;
    if (hasReceived) return;
    if (silentMs >= maxSilenceMs) {
      return onDead(
        Object.assign(new Error(`no answer to a ping for ${maxSilenceMs / 1000} seconds`), { code: "ETIMEDOUT" }),
      );
    }
    ping(silentMs);
    silentMs += intervalMs;
  }, intervalMs).unref();
  socket.once("close", () => clearInterval(timer));
}
