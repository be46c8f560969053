import type { JsonValue } from "kubewire/runtime";
import type { Lane } from "../../core/async/lanes.js";
import type { MessageSocket } from "../../core/streams/message-socket.js";
import { ConfigError, isLoopback, parseUrl } from "../../core/input/urls.js";

/** A request, as the options `fetch` and `wrapFetch` get it. A wrapper should pass on all of it. */
export interface FetchInit {
  /** The HTTP method, in upper case. */
  method: string;
  /** Names and values, including the credentials. A name can repeat. */
  headers: [string, string][];
  /** The request's body, if it has one. */
  body: string | Uint8Array<ArrayBuffer> | undefined;
  /** Aborts when the call is aborted, runs out of time or has ended. */
  signal: AbortSignal;
  /** A redirect must not be followed, since it would take the credentials elsewhere. */
  redirect: "manual";
  /** Decides which connections the request uses, and which requests it waits behind. */
  lane?: Lane | undefined;
  /** True for a watch, a log or a WebSocket, which may stay open for any time. */
  isLongRunning?: boolean | undefined;
  /** True for a list, whose reply may be large. */
  isBulk?: boolean | undefined;
  /** Makes this the handshake of a WebSocket with one of these subprotocols. */
  protocols?: string[] | undefined;
}

/** The part of a `Response` that the client uses. */
export interface FetchReply {
  /** The HTTP status code. */
  status: number;
  /** The reply's headers. Only a handle's `proxy` needs `forEach`. */
  headers: {
    /** A header's value, or null if the reply has none. */
    get(name: string): string | null;
    /** Calls `visit` for each header. */
    forEach?(visit: (value: string, name: string) => void): void;
  };
  /** The reply's body as it arrives, already decompressed. */
  body: ReadableStream<Uint8Array> | AsyncIterable<Uint8Array> | null;
  /** The WebSocket, if the request was a handshake that succeeded. */
  socket?: MessageSocket | undefined;
}

/** The part of `fetch` that the client uses. */
export type Fetch = (url: string, init: FetchInit) => Promise<FetchReply>;

/** Whom to act as, like `kubectl --as`. The real user needs the permission `impersonate`. */
export interface Impersonation {
  /** The user's name, such as `system:serviceaccount:shop:cart`. */
  user: string;
  /** The user's UID. */
  uid?: string | undefined;
  /** The groups that the user is in. */
  groups?: string[] | undefined;
  /** Further facts about the user, such as scopes. */
  extra?: Record<string, string[]> | undefined;
}

/** A program that prints credentials, as in a kubeconfig's `exec`. */
export interface ExecPlugin {
  /** `client.authentication.k8s.io/v1` or `client.authentication.k8s.io/v1beta1`. */
  apiVersion: string;
  /** The program: a path, or a name to look up on the `PATH`. */
  command: string;
  /** The program's arguments. No shell reads them. */
  args?: string[] | undefined;
  /** Variables to add to this process's environment. */
  env?: { name: string; value: string }[] | undefined;
  /** Whether the program gets the terminal: `Never`, `IfAvailable` (the default) or `Always`. */
  interactiveMode?: string | undefined;
  /** Text for the error when the program is not found. */
  installHint?: string | undefined;
  /** Tells the program the cluster's address and authority, in `KUBERNETES_EXEC_INFO`. */
  provideClusterInfo?: boolean | undefined;
  /** The cluster's `client.authentication.k8s.io/exec` extension. */
  clusterConfig?: JsonValue | undefined;
}

/** Certificates and keys are PEM, given as text or by the name of a file. */
export interface TlsConfig {
  /**
   * The certificate authority to trust: a root, an intermediate or the server's own certificate. By default, the
   * system's and Node's authorities are trusted.
   */
  ca?: string | undefined;
  /** A file that holds the certificate authority. It is read again after a minute. */
  caFile?: string | undefined;
  /** The client's certificate. */
  cert?: string | undefined;
  /** A file that holds the client's certificate. It is read again after a minute. */
  certFile?: string | undefined;
  /** The private key of the client's certificate. */
  key?: string | undefined;
  /** A file that holds the private key. */
  keyFile?: string | undefined;
  /** The name that the server's certificate must have, if not the URL's. */
  serverName?: string | undefined;
  /** Accepts any server certificate, so anyone on the network can read the credentials. */
  insecureSkipVerify?: boolean | undefined;
}

/** Where a server is and how to prove who we are. `tokenFile`, `exec`, `tls` and `proxyUrl` need Node. */
export interface Endpoint {
  /** The API server's URL. In a browser, it may be a path on the page's origin. */
  server: string;
  /** A bearer token, or a function that gives one. It is called again after a minute, and when its token is refused. */
  token?: string | (() => string | Promise<string>) | undefined;
  /** A file that holds a bearer token. It is read again after a minute, and when its token is refused. */
  tokenFile?: string | undefined;
  /** The user's name, for basic authentication. */
  username?: string | undefined;
  /** The password, for basic authentication. */
  password?: string | undefined;
  /** A program that prints credentials. It runs only if there is no other credential. */
  exec?: ExecPlugin | undefined;
  /** The certificate authority and the client's certificate. */
  tls?: TlsConfig | undefined;
  /** An HTTP, HTTPS or SOCKS5 proxy. By default, `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` apply. */
  proxyUrl?: string | undefined;
}

/** The options of `connect` that apply however the cluster is found. */
export interface ClientSettings {
  /** The namespace of handles that name none; by default the context's, the pod's, or `default`. */
  namespace?: string | undefined;
  /** Makes every request as another user. */
  impersonate?: Impersonation | undefined;
  /** `"json"` turns protobuf off. */
  encoding?: "json" | undefined;
  /** Whether to ask for large replies gzipped; by default, unless the server is on this machine. */
  compression?: boolean | undefined;
  /**
   * `false` uses only HTTP/1.1, as `DISABLE_HTTP2` in the environment does.
   *
   * By default, lists use HTTP/1.1, over which the server sends a large list sooner, and other requests use HTTP/2.
   * Without HTTP/2, requests share 32 connections, and each watch or log has a further one of its own.
   *
   * A quiet HTTP/2 connection is pinged every 10 seconds, and is replaced after 15 seconds without an answer. When the
   * server sends GOAWAY, running requests finish and new ones use a new connection. An unused connection is closed
   * after 25 seconds.
   */
  http2?: boolean | undefined;
  /**
   * The time allowed for a request and its retries; 90 seconds by default, 0 for no limit. Within that time, connecting
   * may take 30 seconds and a TLS handshake 10.
   */
  timeoutMs?: number | undefined;
  /**
   * How many times a failed request is retried, if that is safe; 5 by default.
   *
   * A read is retried after a network fault, a reply that is cut short, 429, a status above 501, or 500 with
   * `Retry-After`. A write is retried only if it certainly did not happen: no connection was made, HTTP/2 reports that
   * the server did not take it, or the server answered 429 or 503 with `Retry-After`.
   *
   * The wait is never shorter than the server asks. If it would pass the timeout, the error is thrown at once.
   */
  retries?: number | undefined;
  /** Gets the server's warnings. By default each is printed once. */
  onWarning?(warning: string): void;
  /**
   * Replaces the transport, and with it all handling of TLS and proxies. In Node, commands in pods, copying and
   * port-forwarding then do not work.
   */
  fetch?: Fetch | undefined;
  /**
   * Wraps the transport, for tracing or metrics. The wrapper sees the credentials, and also WebSocket handshakes. It
   * must pass on all of `init` and all of the reply.
   */
  wrapFetch?(next: Fetch): Fetch;
}

/** A file's name, or a kubeconfig itself: as text, as bytes or parsed. */
export type KubeconfigSource = string | Uint8Array | object;

/** Where `connect` looks for a cluster when it is given no `server`. */
export interface ConfigSearch {
  /**
   * One or more kubeconfigs, in place of `KUBECONFIG` and `~/.kube/config`. If several define the same name, the first
   * one wins.
   *
   * A string is taken as the kubeconfig's content if it has several lines or starts with `{`. Paths in a kubeconfig are
   * relative to its file, or to the working folder if it has no file. A kubeconfig can read files and run programs, so
   * load only one that you trust.
   */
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

/** All that a client needs, from the options, a kubeconfig or the pod's service account. */
export type Config = Endpoint & ClientSettings & { oidc?: OidcLogin | undefined };

/** The options of `connect`: settings, with either a `server` and its credentials or a place to look for them. */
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
