// The formats for which the server calls one of Go's address parsers. They accept other strings than the RFCs do.

const isIpv4 = (text: string): boolean =>
  /^\d+\.\d+\.\d+\.\d+$/.test(text) && text.split(".").every((part) => +part < 256);

export const isIpv6 = (text: string): boolean => /^[\da-f:.]{2,45}$/i.test(text) && URL.canParse(`http://[${text}]`);

/** Kubernetes keeps an old parser, which allows leading zeros. */
const isPaddedIpv6 = (text: string): boolean => isIpv6(text.replace(/\b0+(?=[\da-f])/gi, ""));

export const isDottedIp = (text: string): boolean => isIpv4(text) || (text.includes(".") && isPaddedIpv6(text));

export function isCidr(text: string): boolean {
  const [, address = "", bits = ""] = /^([^/]+)\/(\d+)$/.exec(text) ?? [];
  return isIpv4(address) ? +bits <= 32 : isPaddedIpv6(address) && +bits <= 128;
}

export const isMac = (text: string): boolean =>
  /^[\da-f]{2}([:-])(?:[\da-f]{2}\1){4}(?:(?:[\da-f]{2}\1){2}|(?:[\da-f]{2}\1){14})?[\da-f]{2}$/i.test(text) ||
  /^(?:[\da-f]{4}\.){2}(?:[\da-f]{4}\.|(?:[\da-f]{4}\.){7})?[\da-f]{4}$/i.test(text);

export const utf8Length = (text: string): number => new TextEncoder().encode(text).length;

export function isHostname(text: string): boolean {
  if (utf8Length(text) > 255) return false;
  const labels = text.split(".");
  if (labels.some((label) => utf8Length(label) > 63)) return false;
  const last = labels.pop()!;
  // A name without a dot may have a hyphen only in second place.
  if (labels.length === 0) return /^[\d\p{S}\p{L}]-?[\d\p{S}\p{L}]*$/u.test(last);
  return /^\p{L}{2,}$/u.test(last) && labels.every((label) => /^(?!-)[-\d\p{S}\p{L}]+(?<!-)$/u.test(label));
}

const hasBadEscape = (text: string): boolean => /%(?![\da-f]{2})/i.test(text);

function isAuthority(authority: string): boolean {
  const at = authority.lastIndexOf("@");
  const host = authority.slice(at + 1);
  if (!/^[-\w.:~!$&'()*+,;=%@]*$/.test(authority.slice(0, at + 1)) || hasBadEscape(authority)) return false;
  if (host.startsWith("[")) return isIpv6(/^\[([^\]%]*)(?:%25[^\]]+)?\](?::\d*)?$/.exec(host)?.[1] ?? "");
  if (host.includes(":") && !/^\d*$/.test(host.slice(host.lastIndexOf(":") + 1))) return false;
  return !/[ #\\^`{|}]|%(?!25)[0-7]/.test(host);
}

/** An absolute URI or an absolute path, as in an HTTP request. */
export function isRequestUri(text: string): boolean {
  if (text === "*") return true;
  if (/[^ -~\x80-\uffff]/.test(text)) return false;
  const [, scheme, rest = ""] = /^([a-z][-+.a-z\d]*:)?([^?]*)/i.exec(text)!;
  if (!rest.startsWith("/")) return scheme !== undefined;
  const authority = scheme && /^\/\/([^/]*)/.exec(rest)?.[1];
  return !hasBadEscape(rest) && (!authority || isAuthority(authority));
}

const atom = "[-\\w!#$%&'*+/=?^`{|}~\\x80-\\uffff]";
const dotAtom = `${atom}+(?:\\.${atom}+)*`;
const quoted = '"(?:[^"\\\\\\r\\n]|\\\\.)+"';
const address = `(?:${dotAtom}|${quoted})@[ \\t]*(?:${dotAtom}|\\[[\\da-fA-F:.]+\\])`;
const displayName = `(?:${atom}|[. \\t]|${quoted}|"")*`;
const mailbox = new RegExp(`^(?:${address}|${displayName}<[ \\t]*${address}>)(?:[ \\t]*\\([^()]*\\))*$`);

/** `a@example.com`, or `Name <a@example.com>`. */
export const isEmail = (text: string): boolean => text.length <= 65_536 && mailbox.test(text.trim());
