// Under v5, the API server reports the exit code 0 whenever its connection to the node ends without a status:
// `watchErrorStream` in client-go's tools/remotecommand/errorstream.go. These are the signs of that which a client can see.
import { maxUnconfirmedBytes } from "../../core/streams/message-socket.js";
import { ApiError, ConnectionError } from "../errors.js";
import type { OpenSocket } from "../transport/session.js";
import { v4 } from "./channels.js";
import type { PodRoute } from "./route.js";
import type { ContainerOptions } from "./types.js";

/** A node that closes a connection with input unread resets it, and a relay before the node may then drop the status. */
function checkInputWasRead({ label }: PodRoute, unconfirmedBytes: number): void {
  if (unconfirmedBytes <= maxUnconfirmedBytes) return;
  const problem = "the command left much of its input unread, and then the server reports 0 even for a failure";
  throw new ConnectionError(`the exit code is unknown: ${problem}; have it read all its input (${label})`, "EPIPE");
}

/** Asks the node for a session without streams, which runs nothing. A node that is there refuses it with 400. */
async function checkNodeIsThere(
  { session, request }: PodRoute,
  { container, signal }: ContainerOptions,
): Promise<void> {
  try {
    (await session.upgrade({ ...request, query: { container }, protocols: [v4] }, { signal }, 0)).close();
  } catch (error) {
    signal?.throwIfAborted();
    // Any other answer proves nothing: a gateway may have its own way to refuse.
    if (!(error instanceof ApiError && error.message.includes("error dialing backend"))) return;
    const message = `the node was lost, so the command may not have finished: ${error.message}`;
    throw new ConnectionError(message, "ECONNRESET", { cause: error });
  }
}

/** Call this before any input is sent. The result throws a `ConnectionError` if the exit code 0 cannot be believed. */
export function successCheckFor(
  route: PodRoute,
  socket: OpenSocket,
  options: ContainerOptions,
): (unsentBytes: number) => Promise<void> {
  const unconfirmedBytes = socket.trackUnconfirmedBytes?.();
  return async (unsentBytes) => {
    checkInputWasRead(route, unsentBytes + (unconfirmedBytes?.() ?? 0));
    await checkNodeIsThere(route, options);
  };
}
