// Which proxy serves a URL. Mirrors `Config.ProxyFunc` in golang.org/x/net/http/httpproxy.
import { BlockList, isIP } from "node:net";
import { hostOf, isLoopback, parseUrl } from "../core/input/urls.js";

export const portOf = ({ port, protocol }: URL): number =>
  Number(port || { "http:": 80, "https:": 443 }[protocol] || 1080);

function isInRange(address: string, network: string, bits?: string): boolean {
  const version = isIP(address);
  const width = version === 4 ? 32 : 128;
  if (!version || isIP(network) !== version || Number(bits) > width) return false;
  const [ranges, family] = [new BlockList(), version === 4 ? "ipv4" : "ipv6"] as const;
  ranges.addSubnet(network, Number(bits ?? width), family);
  return ranges.check(address, family);
}

function bypasses(url: URL, entry: string): boolean {
  const host = hostOf(url);
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (entry === "*" || network) return !network || isInRange(host, network, bits);
  const [, bracketed, plain, port] = /^(?:\[(.*)\]|([^:]*)):(\d*)$/.exec(entry) ?? [];
  const name = bracketed ?? plain ?? entry;
  if (!name || (port && Number(port) !== portOf(url))) return false;
  if (isIP(name) || isIP(host)) return isInRange(host, name);
  // `.example.com` and `*.example.com` mean only what is below it.
  return /^\*?\./.test(name) ? host.endsWith(name.replace("*", "")) : host === name || host.endsWith(`.${name}`);
}

/** `proxyUrl` wins over the environment. Throws a `ConfigError` on a proxy that is no URL. */
export function chooseProxy(url: URL, proxyUrl: string | undefined, env: NodeJS.ProcessEnv): URL | undefined {
  const schemes = ["http", "https", "socks5", "socks5h"];
  if (proxyUrl) return parseUrl("the proxy", proxyUrl, schemes);
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || "";
  const variable = url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const [proxy, exceptions] = [
    read(variable),
    read("NO_PROXY")
      .toLowerCase()
      .split(/[\s,]+/),
  ];
  if (!proxy || isLoopback(url) || exceptions.some((entry) => bypasses(url, entry))) return undefined;
  return parseUrl(variable, proxy.includes("://") ? proxy : `http://${proxy}`, schemes);
}
