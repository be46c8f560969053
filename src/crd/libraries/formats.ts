// Patterns for the formats that libraries check with code. The server's formats of the same names accept other strings.
import type { Regex } from "../json-schema.js";

const regex = (source: string): Regex => ({ source, flags: "su" });

const octet = String.raw`(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`;
const group = String.raw`[\dA-Fa-f]{1,4}`;

/** RFC 3986, section 3.2.2. */
function ipv6Source(): string {
  const lastTwo = String.raw`(?:${group}:${group}|(?:${octet}\.){3}${octet})`;
  const upTo = (count: number): string => (count === 0 ? "" : `(?:(?:${group}:){0,${count - 1}}${group})?`);
  const shortened = [0, 1, 2, 3, 4, 5].map((before) => `${upTo(before)}::(?:${group}:){${5 - before}}`);
  return `(?:(?:(?:${group}:){6}|${shortened.join("|")})${lastTwo}|${upTo(6)}::${group}|${upTo(7)}::)`;
}

const ipv6 = ipv6Source();

// The grammar of https://url.spec.whatwg.org, which `URL.canParse` follows.
const padding = String.raw`[\x00- ]*`;
const port = String.raw`(?::0*(?:\d{0,4}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]))?`;
const notInDomain = String.raw`\x00- #%/:<>?@[\\\]^|\x7f`;
/** The last number of an IPv4 address may stand for several octets. */
const ipv4 = String.raw`(?:(?:${octet}\.){3}${octet}|(?:${octet}\.){0,2}(?:0|[1-9]\d{0,3}))`;
/** A last label of digits makes the host an IPv4 address. */
const host = String.raw`(?:[^${notInDomain}]*[^${notInDomain}.\d]\d*\.?|${ipv4}\.?|\[${ipv6}\])`;
const opaqueHost = String.raw`[^\x00 #/:<>?@[\\\]^|]+`;
const userInfo = String.raw`(?:[^/\\?#]*@)?`;
const afterHost = String.raw`(?:[/\\?#]|${padding}$)`;
const anyCase = (word: string): string => word.replace(/[a-z]/g, (letter) => `[${letter.toUpperCase()}${letter}]`);
const webScheme = `(?:${anyCase("https?|wss?|ftp")}):`;
const fileScheme = `${anyCase("file")}:`;

const url = [
  String.raw`^${padding}${webScheme}[/\\]*${userInfo}${host}${port}${afterHost}`,
  String.raw`^${padding}${fileScheme}(?:[/\\]{2}(?:${host}|[A-Za-z][:|])?${afterHost}|[/\\]?(?:[^/\\]|$))`,
  String.raw`^(?!${padding}(?:${webScheme}|${fileScheme}))${padding}[A-Za-z][A-Za-z\d+.-]*:` +
    String.raw`(?://(?:(?:[^/?#]*@)?(?:${opaqueHost}|\[${ipv6}\])${port})?(?:[/?#]|${padding}$)|/?(?:[^/]|$))`,
].join("|");

const label = String.raw`[A-Za-z\d](?:[A-Za-z\d-]{0,61}[A-Za-z\d])?`;

export const formats = {
  url: regex(url),
  /** A URL of HTTP or HTTPS whose host is a name with a dot. */
  httpUrl: regex(
    String.raw`^${padding}${anyCase("https?")}://[/\\]*${userInfo}(?:${label}\.)+[A-Za-z]{2,63}${port}${afterHost}`,
  ),
  ipv6: regex(`^${ipv6}$`),
  cidrv6: regex(String.raw`^${ipv6}/(?:12[0-8]|1[01]\d|[1-9]?\d)$`),
  base64: regex(String.raw`^(?:[A-Za-z\d+/]{4})*(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$`),
  base64url: regex(String.raw`^(?:[\w-]{4})*(?:[\w-]{2,3})?$`),
  /** ISO 8601, as in `P1DT12H`. */
  duration: regex(
    String.raw`^(?!P$|.*T$)P(?:\d+W|(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?:\d+H)?(?:\d+M)?(?:\d+(?:[.,]\d+)?S)?)?)$`,
  ),
};

/** The refusal for a named check that no pattern can replace, such as a checksum. */
export const checkedByCode = (name: string): string =>
  `the server cannot check ${name} as the library does; use a plain string with a pattern or a CEL rule`;
