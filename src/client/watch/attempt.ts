// What the steps of following a collection have in common.
import { startTimer } from "../../core/async/timing.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { ConnectionError } from "../errors.js";
import type { Progress } from "../resources/handle-types.js";
import type { SyncOptions, WatchOptions } from "../resources/options.js";
import type { OpenReply } from "../transport/session.js";
import type { Outcome, Policy, Step } from "./machine.js";

/** One run of a step. It yields what it reads, and returns how it ended instead of throwing. */
export type Attempt = AsyncGenerator<Progress<StoredObject>, Omit<Outcome, "now">>;

export interface FollowOptions extends SyncOptions, Pick<WatchOptions, "resourceVersion" | "timeoutMs"> {
  first: Step;
  restart?: Policy["restart"];
  signal: AbortSignal;
}

/** How long a connection may be silent before it counts as dead. */
export const silenceLimit = (renewSeconds: number): number => renewSeconds + 2 + Math.floor(renewSeconds / 10);

/** The clock runs only while the network is awaited, so a slow consumer is not taken for a dead server. */
export async function readWithin(reply: OpenReply, seconds: number, label: string): Promise<Uint8Array | undefined> {
  const timer = startTimer(seconds * 1000, () => {
    reply.close(new ConnectionError(`the connection was silent for ${seconds} seconds (${label})`, "ETIMEDOUT"));
  });
  try {
    return await reply.read();
  } finally {
    clearTimeout(timer);
  }
}
