import type { Socket } from "node:net";

export interface Heartbeat {
  /** How long a connection may leave pings unanswered. */
  patienceMs: number;
  /** Asks for a sign of life. `silentMs` is how long ago the first unanswered ping went out. */
  ping(silentMs: number): void;
  /** Whether the silence may have another cause than a dead connection. */
  isExcused?(): boolean;
  onDead(error: Error): void;
}

/** `pingPeriod` in client-go's tools/remotecommand/websocket.go. */
const beatMs = 5000;

/**
 * Pings a silent connection until it closes, which keeps a balancer from cutting it and finds out if it is dead. Any
 * byte counts as an answer, since a pong can wait behind data. Beats are counted, not timed, so that a process that was
 * busy or suspended does not blame the connection.
 */
export function startHeartbeat(socket: Socket, { patienceMs, ping, isExcused, onDead }: Heartbeat): void {
  let heard = socket.bytesRead;
  let silentMs = 0;
  const timer = setInterval(() => {
    const hasHeard = heard !== socket.bytesRead;
    heard = socket.bytesRead;
    if (hasHeard || isExcused?.()) silentMs = 0;
    if (hasHeard) return;
    if (silentMs >= patienceMs) {
      return onDead(
        Object.assign(new Error(`no answer to a ping for ${patienceMs / 1000} seconds`), { code: "ETIMEDOUT" }),
      );
    }
    ping(silentMs);
    silentMs += beatMs;
  }, beatMs).unref();
  socket.once("close", () => clearInterval(timer));
}
