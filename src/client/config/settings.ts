import type { JsonValue } from "kubewire/runtime";
import type { MessageSocket } from "../../core/streams/message-socket.js";
import { ConfigError, isLoopback, parseUrl } from "../../core/input/urls.js";

export interface FetchInit {
  method: string;
  /** A name can repeat. */
  headers: [string, string][];
  body: string | Uint8Array<ArrayBuffer> | undefined;
  signal: AbortSignal;
  redirect: "manual";
  /** A watch, a log or a WebSocket, which may stay open for any time. */
  isLongRunning?: boolean | undefined;
  /** A list, whose reply may be large. */
  isBulk?: boolean | undefined;
  /** Makes this the handshake of a WebSocket with one of these subprotocols. */
  protocols?: string[] | undefined;
}

export interface FetchReply {
  status: number;
  headers: { get(name: string): string | null; forEach?(visit: (value: string, name: string) => void): void };
  body: ReadableStream<Uint8Array> | AsyncIterable<Uint8Array> | null;
  /** What a handshake has opened. */
  socket?: MessageSocket | undefined;
}

/** As much of `fetch` as the client uses. */
export type Fetch = (url: string, init: FetchInit) => Promise<FetchReply>;

export interface Impersonation {
  user: string;
  uid?: string | undefined;
  groups?: string[] | undefined;
  extra?: Record<string, string[]> | undefined;
}

/** A program that prints credentials, as in a kubeconfig's `exec`. */
export interface ExecPlugin {
  apiVersion: string;
  command: string;
  args?: string[] | undefined;
  env?: { name: string; value: string }[] | undefined;
  interactiveMode?: string | undefined;
  installHint?: string | undefined;
  provideClusterInfo?: boolean | undefined;
  /** The cluster's `client.authentication.k8s.io/exec` extension. */
  clusterConfig?: JsonValue | undefined;
}

/** Certificates and keys are PEM, given as text or by the name of a file. */
export interface TlsConfig {
  ca?: string | undefined;
  caFile?: string | undefined;
  cert?: string | undefined;
  certFile?: string | undefined;
  key?: string | undefined;
  keyFile?: string | undefined;
  /** The name that the server's certificate must have, if not the URL's. */
  serverName?: string | undefined;
  insecureSkipVerify?: boolean | undefined;
}

/** Where a server is and how to prove who we are. `tokenFile`, `exec`, `tls` and `proxyUrl` need Node. */
export interface Endpoint {
  server: string;
  /** A function is asked again after a minute, and whenever the server refuses its token. */
  token?: string | (() => string | Promise<string>) | undefined;
  tokenFile?: string | undefined;
  username?: string | undefined;
  password?: string | undefined;
  exec?: ExecPlugin | undefined;
  tls?: TlsConfig | undefined;
  proxyUrl?: string | undefined;
}

export interface ClientSettings {
  /** The namespace of handles that name none; by default the context's, the pod's, or `default`. */
  namespace?: string | undefined;
  impersonate?: Impersonation | undefined;
  /** `"json"` turns protobuf off. */
  encoding?: "json" | undefined;
  /** Whether to ask for large replies gzipped; by default, unless the server is on this machine. */
  compression?: boolean | undefined;
  /** `false` keeps to HTTP/1.1, as `DISABLE_HTTP2` in the environment does. */
  http2?: boolean | undefined;
  /** The time allowed for a request and its retries; 90 seconds by default, 0 for no limit. */
  timeoutMs?: number | undefined;
  /** How often a request that is safe to repeat is repeated; 5 by default. */
  retries?: number | undefined;
  /** Gets the server's warnings. By default each is printed once. */
  onWarning?(warning: string): void;
  /** Replaces the transport, and with it all handling of TLS and proxies. */
  fetch?: Fetch | undefined;
  /** Wraps the transport, for tracing or metrics. */
  wrapFetch?(next: Fetch): Fetch;
}

/** A file's name, or a kubeconfig itself: as text, as bytes or parsed. */
export type KubeconfigSource = string | Uint8Array | object;

export interface ConfigSearch {
  /** One or more kubeconfigs, in place of `KUBECONFIG` and the default. */
  kubeconfig?: KubeconfigSource | readonly KubeconfigSource[] | undefined;
  /** A context other than the current one. */
  context?: string | undefined;
  /** Where the pod's service account is mounted, if not in the usual place. */
  serviceAccountFolder?: string | undefined;
}

/** A kubeconfig user's `oidc` auth-provider. */
export interface OidcLogin {
  user: string;
  /** The kubeconfig that holds it, if that is a file. */
  file: string | undefined;
  /** The provider's `config`. Its tokens are replaced as they are refreshed. */
  config: Record<string, string>;
}

export type Config = Endpoint & ClientSettings & { oidc?: OidcLogin | undefined };

/** Either a search for the configuration, or an endpoint in full. */
export type ConnectOptions = ClientSettings &
  ((ConfigSearch & { [Key in keyof Endpoint]?: never }) | (Endpoint & { [Key in keyof ConfigSearch]?: never }));

/** Checks that credentials can go to the server safely, and returns its URL. */
export function serverUrl(config: Config, base?: string): URL {
  const url = parseUrl("the server", config.server, ["https", "http"], base);
  if (url.username || url.password) throw new ConfigError("the server's URL may not hold a user name or a password");
  const hasToken = Boolean(config.token || config.tokenFile);
  const hasPassword = Boolean(config.username || config.password);
  if (hasToken && hasPassword) throw new ConfigError("give a token or a user name and password, not both");
  if (url.protocol === "http:" && !isLoopback(url) && (hasToken || hasPassword || config.exec)) {
    throw new ConfigError(`credentials would go to ${url.origin} unencrypted; use https`);
  }
  return url;
}
