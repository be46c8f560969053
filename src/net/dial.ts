// Opens a connection to a server, through its proxy and with TLS. Mirrors `Transport.dialConn` in Go's net/http.
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { unescape } from "node:querystring";
import {
  checkServerIdentity,
  connect as connectTls,
  createSecureContext,
  type SecureContext,
  type TLSSocket,
} from "node:tls";
import { unlessAborted } from "../core/async/abort.js";
import { startTimer } from "../core/async/timing.js";
import { hostOf } from "../core/input/urls.js";
import { refuseOnBun, http } from "./node-http.js";
import { portOf } from "./proxy.js";
import { systemAuthorities } from "./trust.js";

export interface Route {
  server: URL;
  proxy?: URL | undefined;
  /** PEM. Without `ca`, the system's authorities count. */
  identity?: { ca?: string | undefined; cert?: string | undefined; key?: string | undefined };
  /** The name that the server's certificate must have, if not the URL's. */
  serverName?: string | undefined;
  insecureSkipVerify?: boolean | undefined;
}

/** `protocols` are offered to the server by ALPN. */
export type Dial = (signal?: AbortSignal, protocols?: string[]) => Promise<Socket>;

/** The request surely had no effect: no connection was made, or the server says that it did not take it. */
export class UnsentError extends Error {
  readonly isUnsent = true;
  readonly code: string | undefined;

  constructor(message: string, code: string | undefined) {
    super(message);
    this.code = code;
  }
}

// The limits of client-go's transport/cache.go.
const connectMs = 30_000;
const handshakeMs = 10_000;
const keepAliveMs = 30_000;

/** A proxy's user name and password, or a download's. A bare `%` stands for itself. */
const loginOf = ({ username, password }: URL): [string, string] | undefined =>
  username || password ? [unescape(username), unescape(password)] : undefined;

export function basicAuthorization(url: URL): string | undefined {
  const login = loginOf(url);
  return login && `Basic ${Buffer.from(login.join(":")).toString("base64")}`;
}

/** Plain HTTP is not tunnelled: such a proxy gets each request, with the whole URL. */
export const isForwarded = ({ server, proxy }: Route): boolean =>
  server.protocol === "http:" && proxy?.protocol.startsWith("http") === true;

async function tunnel(socket: Socket, server: URL, proxy: URL): Promise<void> {
  if (proxy.protocol.startsWith("socks")) {
    const { SocksClient } = await import("socks");
    const [userId, password] = loginOf(proxy) ?? [];
    const via = { host: hostOf(proxy), port: portOf(proxy), type: 5, userId, password } as const;
    const destination = { host: hostOf(server), port: portOf(server) };
    await SocksClient.createConnection({ command: "connect", proxy: via, destination, existing_socket: socket });
    return;
  }
  const [host, login] = [`${server.hostname}:${portOf(server)}`, basicAuthorization(proxy)];
  const headers = { host, ...(login && { "proxy-authorization": login }) };
  const request = http.request({ method: "CONNECT", path: host, headers, createConnection: () => socket });
  const [{ statusCode = 0 }] = (await once(request.end(), "connect")) as [IncomingMessage];
  if (statusCode !== 200)
    throw new UnsentError(`the proxy answered ${statusCode}`, statusCode < 500 ? "ERR_PROXY_REFUSED" : "ERR_PROXY");
}

/** Throws if the certificate or its key is unusable. */
export function createDialer(route: Route): Dial {
  const { server, proxy, identity: { ca, cert, key } = {}, serverName, insecureSkipVerify } = route;
  // Go trusts any certificate that it is given, not only a root.
  const contextOf = (trusted: string | string[]): SecureContext =>
    createSecureContext({ ca: trusted, cert, key, allowPartialTrustChain: true });
  const serverContext =
    server.protocol === "https:" && contextOf(ca ?? (insecureSkipVerify ? [] : systemAuthorities()));
  const proxyContext = proxy?.protocol === "https:" && contextOf([ca ?? [], systemAuthorities()].flat());

  const startTls = (socket: Socket, secureContext: SecureContext, name: string, protocols?: string[]): TLSSocket =>
    connectTls({
      socket,
      secureContext,
      ALPNProtocols: protocols,
      // TLS has no place for an address as a server's name.
      servername: isIP(name) ? undefined : name,
      // The name is checked after the handshake, since Bun never calls this.
      checkServerIdentity: () => undefined,
      rejectUnauthorized: !insecureSkipVerify,
    });

  return async (signal, protocols) => {
    if (proxy) refuseOnBun("a proxy");
    const first = proxy ?? server;
    const tcp = connect({
      host: hostOf(first),
      port: portOf(first),
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: keepAliveMs,
    });
    let socket = tcp;
    async function within(ms: number, what: string, step: Promise<unknown>): Promise<void> {
      const late = new AbortController();
      const timer = startTimer(ms, () =>
        late.abort(new UnsentError(`${what} took over ${ms / 1000} seconds`, "ETIMEDOUT")),
      );
      await unlessAborted(step, signal, late.signal).finally(() => clearTimeout(timer));
    }
    async function handshake(context: SecureContext, name: string, offered?: string[]): Promise<void> {
      // A later fault also reaches whoever uses the outermost socket.
      const inner = socket.on("error", () => {});
      const secure = (socket = startTls(inner, context, name, offered));
      await within(handshakeMs, "the TLS handshake", once(secure, "secureConnect"));
      const mismatch = insecureSkipVerify ? undefined : checkServerIdentity(name, secure.getPeerCertificate());
      if (mismatch) throw mismatch;
    }
    try {
      await within(connectMs, "connecting", once(tcp, "connect"));
      if (proxyContext) await handshake(proxyContext, hostOf(first));
      if (proxy && !isForwarded(route)) await within(connectMs, "the proxy", tunnel(socket, server, proxy));
      if (serverContext) await handshake(serverContext, serverName ?? hostOf(server), protocols);
      return socket;
    } catch (error) {
      for (const each of [socket, tcp]) each.on("error", () => {}).destroy();
      // Only the message and the code are kept, since a SOCKS error also holds the password.
      const { message, code } = Object(error) as NodeJS.ErrnoException;
      throw new UnsentError(message || code || "the connection failed", code);
    }
  };
}
