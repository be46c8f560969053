import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, get } from "node:https";
import type { ClusterAddress } from "../support/cluster.js";

const mediaTypes = { json: "application/json", protobuf: "application/vnd.kubernetes.protobuf" };

/**
 * A contestant that no client can beat: it gets one list over a connection that stays open, and drops the bytes.
 * HTTP/1.1 without gzip is how the server answers soonest on loopback.
 */
export function bareTransfer({ url, token, caFile }: ClusterAddress, path: string, encoding: keyof typeof mediaTypes) {
  const agent = new Agent({ keepAlive: true, ca: readFileSync(caFile) });
  const headers = { authorization: `Bearer ${token}`, accept: mediaTypes[encoding] };
  return async () => {
    const [reply] = await once(get(url + path, { agent, headers }), "response");
    await once(reply.resume(), "end");
    if (reply.statusCode !== 200) throw new Error(`the server answered ${reply.statusCode} for ${path}`);
  };
}
