import type { ReadChunk } from "./chunks.js";

/** An open WebSocket that carries bytes. It ends with the signal that it was opened with. */
export interface MessageSocket {
  /** The subprotocol that the server chose. */
  protocol: string;
  /** Gives the next message, or undefined after the peer's goodbye. Throws if the connection was lost. */
  read: ReadChunk;
  /** Resolves when there is room for more. Never rejects: `read` tells of a lost connection. */
  send(message: Uint8Array<ArrayBuffer>): Promise<void>;
  /** Starts to track what the peer reads. The result tells how many sent bytes it is not yet known to have read. */
  trackUnconfirmedBytes?(): () => number;
  /** Says goodbye, after whatever has been sent. */
  end(): void;
}

/** A peer that has read everything leaves no more than this unconfirmed, since it confirms only now and then. */
export const maxUnconfirmedBytes: number = 2 ** 20;

export const connectionLost = (): Error => Object.assign(new Error("the connection was lost"), { code: "ECONNRESET" });

/** The close code by which a WebSocket tells that the peer never said goodbye. */
export const abnormalClosure = 1006;
