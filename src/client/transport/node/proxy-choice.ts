import { BlockList, isIP } from "node:net";
import { isLoopback, parseUrl } from "../../config/settings.js";

export interface ProxyChoice {
  url: string;
  /** Hosts to reach directly. */
  noProxy: string;
}

const schemes = ["http", "https", "socks5"];

/** Kubernetes' tools take CIDR ranges in `NO_PROXY`; undici knows only names. */
function isInRange(server: URL, noProxy: string): boolean {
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

export function chooseProxy(
  server: URL,
  proxyUrl: string | undefined,
  env: NodeJS.ProcessEnv,
): ProxyChoice | undefined {
  if (proxyUrl) return { url: parseUrl("the proxy", proxyUrl, schemes).href, noProxy: "" };
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || "";
  const variable = server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const [proxy, noProxy] = [read(variable), read("NO_PROXY")];
  if (!proxy || isLoopback(server) || isInRange(server, noProxy)) return undefined;
  return { url: parseUrl(variable, proxy.includes("://") ? proxy : `http://${proxy}`, schemes).href, noProxy };
}
