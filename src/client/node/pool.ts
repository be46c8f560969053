import type { Readable } from "node:stream";
import type { FetchInit } from "../transport.js";

export interface PoolReply {
  statusCode: number;
  headers: Record<string, string | string[] | undefined>;
  body: Readable;
}

/** Connections to one server under one client certificate. */
export interface Pool {
  request(url: URL, init: FetchInit): Promise<PoolReply>;
  destroy(): void | Promise<void>;
}

/** Less than the idle limit of the server and of common load balancers, so that a write never races their close. */
export const idleConnectionMs = 30_000;
