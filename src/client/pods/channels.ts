// Each message starts with the number of its channel: `Conn.handle` in k8s.io/streaming's pkg/httpstream/wsstream/conn.go.
import type { MessageSocket } from "../../core/streams/message-socket.js";

/** The API server passes this subprotocol through to the node. */
export const v4 = "v4.channel.k8s.io";

/** The API server translates this subprotocol for the node. Unlike v4, it can end standard input. */
export const v5 = "v5.channel.k8s.io";

/** Chromium splits a message past 64 KiB into frames, and the server would take each frame for a message. */
const maxMessageBytes = 2 ** 16 - 1;

/** `onLeft` is told, as each message goes out, how many bytes are still to be sent. */
export async function sendOn(
  socket: MessageSocket,
  channel: number,
  bytes: Uint8Array,
  onLeft?: (count: number) => void,
): Promise<void> {
  for (let start = 0; start < bytes.length; start += maxMessageBytes) {
    const part = bytes.subarray(start, start + maxMessageBytes);
    const message = new Uint8Array(1 + part.length);
    message[0] = channel;
    message.set(part, 1);
    onLeft?.(bytes.length - start - part.length);
    await socket.send(message);
  }
}
