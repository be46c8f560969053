import type { ReadChunk } from "./chunks.js";

/** An open WebSocket that carries bytes. It ends with the signal that it was opened with. */
export interface MessageSocket {
  /** The subprotocol that the server chose. */
  protocol: string;
  /** Gives the next message, or undefined after the peer's goodbye. Throws if the connection was lost. */
  read: ReadChunk;
  /** Resolves when there is room for more. Never rejects: `read` tells of a lost connection. */
  send(message: Uint8Array<ArrayBuffer>): Promise<void>;
  /** Says goodbye, after whatever has been sent. */
  end(): void;
}

export const connectionLost = (): Error => Object.assign(new Error("the connection was lost"), { code: "ECONNRESET" });

/** The close code by which a WebSocket tells that the peer never said goodbye. */
export const abnormalClosure = 1006;
