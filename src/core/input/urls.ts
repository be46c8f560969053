import { KubewireError } from "kubewire/runtime";

/** The configuration or the credentials are missing or unusable. */
export class ConfigError extends KubewireError {
  override name = "ConfigError";
}

export const isLoopback = ({ hostname }: URL): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

/** The error does not quote the text, which may hold a password. */
export function parseUrl(what: string, text: string, schemes: string[], base?: string): URL {
  const url = URL.canParse(text, base) ? new URL(text, base) : undefined;
  if (url && schemes.includes(url.protocol.slice(0, -1))) return url;
  throw new ConfigError(`${what} must be a URL that starts with ${schemes.map((name) => `${name}://`).join(" or ")}`);
}

/** A URL's host, without the brackets of an IPv6 address. */
export const hostOf = ({ hostname }: URL): string => hostname.replace(/^\[|\]$/g, "");
