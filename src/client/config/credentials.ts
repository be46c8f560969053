import { toBase64 } from "kubewire/runtime";
import { ConfigError } from "../../core/input/urls.js";
import type { Endpoint, Impersonation } from "./settings.js";

export interface Credentials {
  authorization?: string | undefined;
  /** The authority and the client certificate in use, kept to tell whether a renewal has changed them. */
  certificates?: string | undefined;
  /** When to load them again, in milliseconds since 1970. */
  expiresAt: number;
  /** Set if `expiresAt` is only a time to reload them, so that they can still be used while reloading fails. */
  isUsableAfterExpiry?: boolean;
}

export interface CredentialCache {
  /** The credentials, if they are at hand and have not expired. */
  current(): Credentials | undefined;
  /** Loads credentials, unless another request has already replaced the `refused` ones. */
  renew(refused?: Credentials): Promise<Credentials>;
}

/** Kubernetes replaces a token file well over a minute before its token expires. */
export const forOneMinute = (): Credentials => ({ expiresAt: Date.now() + 60_000, isUsableAfterExpiry: true });

/** Requests that need credentials at the same time share one load. */
export function cacheCredentials(load: () => Promise<Credentials>): CredentialCache {
  let cached: Credentials | undefined;
  let loading: Promise<Credentials> | undefined;
  const current = (): Credentials | undefined => (cached && Date.now() < cached.expiresAt ? cached : undefined);
  // Mirrors `cachingTokenSource.Token` in client-go's transport/token_source.go.
  function lastGood(error: unknown): Credentials {
    if (!cached?.isUsableAfterExpiry) throw error;
    return Object.assign(cached, { expiresAt: Date.now() + 1000 });
  }
  return {
    current,
    async renew(refused) {
      if (refused === cached) cached = undefined;
      return (
        current() ??
        (loading ??= load()
          .then((loaded) => (cached = loaded), lastGood)
          .finally(() => (loading = undefined)))
      );
    },
  };
}

async function callTokenFunction(token: () => string | Promise<string>): Promise<string> {
  try {
    return await token();
  } catch (cause) {
    throw new ConfigError("the token function failed", { cause });
  }
}

const utf8 = (text: string): Uint8Array => new TextEncoder().encode(text);

/** Checked here because a transport's own complaint may quote the value. Headers travel as one byte per character. */
export function headerValue(what: string, value: unknown): string {
  if (typeof value !== "string" || !/^(?! )\P{Cc}+(?<! )$/u.test(value)) {
    throw new ConfigError(`${what} must be text on one line, not empty and without spaces around it`);
  }
  return Array.from(utf8(value), (byte) => String.fromCharCode(byte)).join("");
}

export const bearer = (token: string): string =>
  `Bearer ${headerValue("the token", typeof token === "string" ? token.trim() : token)}`;

export async function authorizationOf({ token, username, password }: Endpoint): Promise<string | undefined> {
  if (token) return bearer(typeof token === "function" ? await callTokenFunction(token) : token);
  if (!username && !password) return undefined;
  const pair = utf8(`${username ?? ""}:${password ?? ""}`);
  return `Basic ${toBase64(pair, 0, pair.length)}`;
}

/** The server lower-cases a header's name and then unescapes it, so capitals are escaped too. */
const escapeKey = (key: string): string =>
  key.replace(/[^a-z\d._-]+/g, (run) =>
    Array.from(utf8(run), (byte) => `%${byte.toString(16).padStart(2, "0")}`).join(""),
  );

export function impersonationHeaders(impersonate: Impersonation | undefined): [string, string][] {
  if (!impersonate) return [];
  const { user, uid, groups = [], extra = {} } = impersonate;
  const fields: [string, string[]][] = [
    ["user", [user]],
    ["uid", uid ? [uid] : []],
    ["group", groups],
    ...Object.entries(extra).map(([key, values]): [string, string[]] => [`extra-${escapeKey(key)}`, values]),
  ];
  return fields.flatMap(([name, values]) =>
    values.map((value): [string, string] => [`impersonate-${name}`, headerValue(`the impersonated ${name}`, value)]),
  );
}
