import { BlockList, isIP } from "node:net";
import { isLoopback } from "../config.js";

/** Where Kubernetes' tools ignore `HTTPS_PROXY` and undici would not: on loopback, and in a CIDR range of `NO_PROXY`. */
export function bypassesProxy(server: URL, noProxy: string): boolean {
  if (isLoopback(server)) return true;
  const address = server.hostname.replace(/^\[|\]$/g, "");
  const version = isIP(address);
  if (!version) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const ranges = new BlockList();
  for (const [, network, bits] of noProxy.matchAll(/([^\s,]+)\/(\d+)/g)) {
    if (isIP(network!) === version && +bits! <= (version === 4 ? 32 : 128)) ranges.addSubnet(network!, +bits!, family);
  }
  return ranges.check(address, family);
}
