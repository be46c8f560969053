// Kubernetes' URL, IP and CIDR libraries. They follow Go's net/url and net/netip, which are stricter than the formats.
import { groupBy } from "../../core/objects/values.js";
import { isIpv6, isRequestUri } from "../formats/addresses.js";
import { readText } from "./budget.js";
import { fail, Opaque, type Library } from "./values.js";

type Url = Opaque<Record<"scheme" | "host" | "path" | "query", string>>;

/** An address has all its `bits` set in `prefix`. */
type Network = Opaque<{ value: bigint; bits: 32 | 128; prefix: number }>;

function urlOf(text: string): Url {
  if (!isRequestUri(readText(text))) fail("not an absolute URL or path");
  const [, scheme = "", authority = "", path = "", query = ""] =
    /^(?:([a-z][-+.a-z\d]*):)?(?:\/\/([^/?#]*))?([^?#]*)(?:\?([^#]*))?/i.exec(text)!;
  const host = authority.slice(authority.lastIndexOf("@") + 1).replace("%25", "%");
  return new Opaque("kubernetes.URL", scheme.toLowerCase() + text.slice(scheme.length), {
    scheme: scheme.toLowerCase(),
    host,
    path: scheme && path[0] !== "/" ? "" : path,
    query,
  });
}

const hostAndPort = ({ parts }: Url): string[] => /^\[?(.*?)\]?(?::(\d*))?$/s.exec(parts.host)!.slice(1);

/** Go keeps a path that is validly escaped, and otherwise escapes it anew. */
const escapedPath = ({ parts: { path } }: Url): string =>
  /^[-\w.~!$&'()*+,;=:@[\]%/]*$/.test(path)
    ? path
    : encodeURI(decodeURIComponent(path)).replace(
        /[!'()*?#]/g,
        (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`,
      );

function queryOf({ parts }: Url): Map<string, string[]> {
  const valid = parts.query.split("&").filter((pair) => !/;|%(?![\da-f]{2})/i.test(pair));
  const byName = groupBy(new URLSearchParams(`&${valid.join("&")}`), ([name]) => name);
  return new Map(byName.map(([name, pairs]) => [name, pairs.map(([, value]) => value)]));
}

const shortIpv6 = (text: string): string => new URL(`http://[${text}]`).hostname.slice(1, -1);

function networkOf(value: bigint, bits: 32 | 128, prefix?: number): Network {
  const digits = value.toString(16).padStart(bits / 4, "0");
  const address =
    bits === 32
      ? digits
          .match(/../g)!
          .map((byte) => parseInt(byte, 16))
          .join(".")
      : shortIpv6(digits.match(/.{4}/g)!.join(":"));
  if (prefix === undefined) return new Opaque("net.IP", address, { value, bits, prefix: bits });
  return new Opaque("net.CIDR", `${address}/${prefix}`, { value, bits, prefix });
}

function parseIp(text: string): Network | undefined {
  if (/^(?:(?:25[0-5]|(?:2[0-4]|1\d|[1-9]?)\d)(?:\.(?!$)|$)){4}$/.test(readText(text)))
    return networkOf(
      text.split(".").reduce((value, byte) => value * 256n + BigInt(byte), 0n),
      32,
    );
  if (!isIpv6(text)) return undefined;
  const [head = "", tail = ""] = shortIpv6(text)
    .split("::")
    .map((side) => side.replace(/[^:]+:?/g, (group) => group.replace(":", "").padStart(4, "0")));
  const value = BigInt(`0x${head}${tail.padStart(32 - head.length, "0")}`);
  // Kubernetes refuses an IPv4 address in IPv6 form.
  return value >> 32n === 0xffffn ? undefined : networkOf(value, 128);
}

function parseCidr(text: string): Network | undefined {
  const [, address = "", prefix = ""] = /^([^/]*)\/(0|[1-9]\d{0,2})$/.exec(readText(text)) ?? [];
  const ip = parseIp(address)?.parts;
  return ip && +prefix <= ip.bits ? networkOf(ip.value, ip.bits, +prefix) : undefined;
}

const ipOf = (value: string | Network): Network =>
  value instanceof Opaque
    ? networkOf(value.parts.value, value.parts.bits)
    : (parseIp(value) ?? fail("not an IP address"));

const cidrOf = (value: string | Network): Network =>
  value instanceof Opaque ? value : (parseCidr(value) ?? fail("not a CIDR"));

const contains = ({ parts: outer }: Network, { parts: inner }: Network): boolean =>
  outer.bits === inner.bits &&
  outer.prefix <= inner.prefix &&
  (outer.value ^ inner.value) >> BigInt(outer.bits - outer.prefix) === 0n;

const within =
  (ranges: string) =>
  (ip: Network): boolean =>
    ranges.split(" ").some((range) => contains(cidrOf(range), ip));

const isNotGlobal = within(
  "0.0.0.0/32 255.255.255.255/32 127.0.0.0/8 169.254.0.0/16 224.0.0.0/4 ::/127 fe80::/10 ff00::/8",
);

/** The functions of URLs, IP addresses and CIDR ranges. */
export const addresses: Library = {
  url: urlOf,
  isURL: (text) => isRequestUri(readText(text)),
  getScheme: ({ parts }: Url) => parts.scheme,
  getHost: ({ parts }: Url) => parts.host,
  getHostname: (url) => hostAndPort(url)[0],
  getPort: (url) => hostAndPort(url)[1] ?? "",
  getEscapedPath: escapedPath,
  getQuery: queryOf,
  ip: ipOf,
  isIP: (text) => parseIp(text) !== undefined,
  "ip.isCanonical": (text) => ipOf(text).identity === text,
  family: ({ parts }: Network) => (parts.bits === 32 ? 4n : 6n),
  isUnspecified: ({ parts }: Network) => parts.value === 0n,
  isLoopback: within("127.0.0.0/8 ::1/128"),
  isLinkLocalUnicast: within("169.254.0.0/16 fe80::/10"),
  isLinkLocalMulticast: ({ identity }: Network) => /^(224\.0\.0\.|ff[\da-f]2:)/.test(identity),
  isGlobalUnicast: (ip) => !isNotGlobal(ip),
  cidr: cidrOf,
  isCIDR: (text) => parseCidr(text) !== undefined,
  containsIP: (cidr, ip) => contains(cidr, ipOf(ip)),
  containsCIDR: (cidr, other) => contains(cidr, cidrOf(other)),
  prefixLength: ({ parts }: Network) => BigInt(parts.prefix),
  masked: ({ parts: { value, bits, prefix } }: Network) =>
    networkOf((value >> BigInt(bits - prefix)) << BigInt(bits - prefix), bits, prefix),
};
