/**
 * How a request shares the client's connections. A request without a lane waits its turn with the others that have none.
 *
 * - `list`: the reply may be large, so it goes over HTTP/1.1.
 * - `lease`: reads or writes one Lease. These have a queue of their own, since a leader that waited behind its own
 *   reconciles would lose its Lease.
 * - `watch`: stays open for any time, so it is in no queue. Its many small events are read in batches.
 * - `stream`: a log or a WebSocket, which also stays open and is in no queue.
 */
export type Lane = "list" | "lease" | "watch" | "stream";

/** Whether a request in this lane may stay open for any time. */
export const isLongRunning = (lane: Lane | undefined): boolean => lane === "watch" || lane === "stream";
