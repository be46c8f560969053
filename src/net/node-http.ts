import type * as Http from "node:http";
import { ConfigError } from "../core/input/urls.js";

/** On Node 24, an `import` of this module also loads all of `fetch`, which takes longer than a first request. */
export const http: typeof Http = process.getBuiltinModule("node:http");

/** Bun's `http` ignores a connection that it is given, and would send the credentials without our TLS and proxy. */
export const acceptsOwnSockets: boolean = !process.versions["bun"];

export function refuseOnBun(purpose: string): void {
  if (!acceptsOwnSockets) throw new ConfigError(`${purpose} does not work on Bun; use Node`);
}
