import { DecodeError, KubewireError } from "kubewire/runtime";
import { follow, linkedController, unlessAborted } from "../../core/async/abort.js";
import { isLongRunning } from "../../core/async/lanes.js";
import { chunkReader, readAll, type ReadChunk } from "../../core/streams/chunks.js";
import type { MessageSocket } from "../../core/streams/message-socket.js";
import { sleep, startTimer } from "../../core/async/timing.js";
import { ConfigError } from "../../core/input/urls.js";
import { cacheCredentials, impersonationHeaders, type Credentials } from "../config/credentials.js";
import type { ClientSettings, Fetch, FetchReply } from "../config/settings.js";
import {
  ApiError,
  ConnectionError,
  connectionFailure,
  delayAfter,
  isTransient,
  isUnauthorized,
  isUntrusted,
} from "../errors.js";
import {
  contentTypeOf,
  createWarningPrinter,
  decodeFailure,
  limited,
  parseWarnings,
  readReply,
  readStatus,
  type Reply,
} from "./replies.js";
import { describe, pathWithQuery, type ApiRequest } from "./request.js";

/** The options that every call takes. */
export interface CallOptions {
  /** Aborting makes the call throw the signal's reason. */
  signal?: AbortSignal | undefined;
  /** The time allowed for a request and its retries; for a stream, until it opens. 0 means no limit. */
  timeoutMs?: number | undefined;
}

/** What differs between Node and a browser. */
export interface Platform {
  server: URL;
  fetch: Fetch;
  /** Takes the requests that have `protocols`. */
  upgrade: Fetch;
  loadCredentials(signal: AbortSignal, warn: (warning: string) => void): Promise<Credentials>;
  close?(): Promise<void>;
}

/** Reads a successful reply. It runs again if the request is repeated. */
type Consume<T> = (read: ReadChunk, contentType: string, head: FetchReply) => T | Promise<T>;

export interface OpenReply {
  contentType: string;
  read: ReadChunk;
  /** Frees the connection. A `read` that is waiting throws `reason`. */
  close(reason?: Error): void;
}

export interface OpenSocket extends MessageSocket {
  /** Aborts when the call's signal does, or the socket or the client is closed. */
  closed: AbortSignal;
  /** Drops the connection. From then on `read` throws `reason`. */
  close(reason?: unknown): void;
}

export interface Session {
  readonly server: string;
  /** Aborts when the client is closed. */
  readonly closed: AbortSignal;
  /** Has `decode` read a whole successful reply. */
  send<T>(request: ApiRequest, options: CallOptions, decode: (reply: Reply) => T): Promise<T>;
  /** Has `consume` read a whole successful reply as it arrives. */
  receive<T>(request: ApiRequest, options: CallOptions, consume: Consume<T>): Promise<T>;
  /** Gets the start of a successful reply. */
  open(request: ApiRequest, options: CallOptions, retries?: number): Promise<OpenReply>;
  /** Opens a WebSocket for a request that has `protocols`. */
  upgrade(request: ApiRequest, options: CallOptions, retries?: number): Promise<OpenSocket>;
  /** Reports a warning as the server's are reported. */
  warn(warning: string): void;
  close(): Promise<void>;
}

/** Whether repeating a request is safe, and may help. */
function mayRepeat(error: unknown, { method, protocols }: ApiRequest): boolean {
  // A handshake is a GET, but it starts a command.
  const isRead = /^(GET|HEAD|OPTIONS)$/.test(method) && !protocols;
  // A token function or an OIDC issuer failed. A plugin is not run again, since it may ask the user.
  if (error instanceof ConfigError) return "cause" in error;
  // A proxy can cut a reply short and still end it cleanly.
  if (error instanceof DecodeError) return isRead && (error.code === "truncated" || error.code === "invalid-json");
  if (!isTransient(error)) return false;
  const { code, cause } = error as ApiError | ConnectionError;
  const hasRetryAfter = error instanceof ApiError && error.retryAfterSeconds !== undefined;
  if (isRead) return code !== 500 || hasRetryAfter;
  // A write is repeated only if it surely did not happen. A 429 without a delay is final, as when a budget forbids an eviction.
  return code === "ECONNREFUSED" || "isUnsent" in Object(cause) || (hasRetryAfter && (code === 429 || code === 503));
}

/** Sends requests with credentials, time-outs and retries. */
export async function openSession(platform: Platform, settings: ClientSettings): Promise<Session> {
  const server = platform.server.origin + platform.server.pathname.replace(/\/+$/, "");
  const transport: Fetch = (url, init) => (init.protocols ? platform.upgrade : platform.fetch)(url, init);
  const fetch = settings.wrapFetch?.(transport) ?? transport;
  const warn = settings.onWarning ?? createWarningPrinter();
  const impersonation = impersonationHeaders(settings.impersonate);
  if (platform.fetch === settings.fetch && new Map(impersonation).size < impersonation.length) {
    throw new ConfigError("fetch joins repeated headers, so it cannot impersonate several groups or extra values");
  }
  const closing = new AbortController();
  const cache = cacheCredentials(() => platform.loadCredentials(closing.signal, warn));
  // A login may take longer than any request is given.
  await cache.renew();

  async function exchange<T>(
    request: ApiRequest,
    { authorization }: Credentials,
    signal: AbortSignal,
    consume: Consume<T>,
  ): Promise<T> {
    const { method, body, accept, protocols, lane, headers: own = [] } = request;
    if (impersonation.length > 0 && own.some(([name]) => name.startsWith("impersonate-"))) {
      throw new ConfigError("this client impersonates already, so a request cannot name whom to impersonate");
    }
    const headers: [string, string][] = [["accept", accept], ...impersonation, ...own];
    if (authorization) headers.push(["authorization", authorization]);
    if (body) headers.push(["content-type", body.contentType]);
    const fail = (thrown: unknown): never => {
      throw signal.aborted ? signal.reason : connectionFailure(thrown, `${method} ${server}${request.path}`);
    };
    signal.throwIfAborted();
    const init = {
      method,
      headers,
      body: body?.content,
      signal,
      redirect: "manual",
      lane,
      isLongRunning: isLongRunning(lane),
      isBulk: lane === "list",
      protocols,
    } as const;
    const head = await fetch(server + pathWithQuery(request), init).catch(fail);
    const readChunk = head.socket?.read ?? chunkReader(head.body);
    const read: ReadChunk = () => readChunk().catch(fail);
    for (const warning of parseWarnings(head.headers.get("warning"))) warn(warning);
    const contentType = contentTypeOf(head);
    if (protocols ? head.socket : head.status >= 200 && head.status < 300) return consume(read, contentType, head);
    if (protocols && head.status > 0 && head.status < 300)
      fail(new Error(`the answer was ${head.status}, not a WebSocket`));
    const bytes = await readAll(limited(read, ""));
    if (request.isProxied && head.status >= 300 && !readStatus({ contentType, bytes }, "Failure")) {
      const unread = [bytes];
      return consume(async () => unread.pop(), contentType, head);
    }
    throw decodeFailure(head, bytes, describe(request), authorization?.replace(/^\w+ /, ""));
  }

  async function exchangeWithRetries<T>(
    request: ApiRequest,
    { timeoutMs = settings.timeoutMs ?? 90_000 }: CallOptions,
    controller: AbortController,
    consume: Consume<T>,
    retries = settings.retries ?? 5,
  ): Promise<T> {
    const { signal } = controller;
    const deadline = performance.now() + (timeoutMs || Infinity);
    const timer = startTimer(timeoutMs || Infinity, () => {
      controller.abort(new ConnectionError(`no reply within ${timeoutMs} ms (${describe(request)})`, "ETIMEDOUT"));
    });
    let refused: { credentials: Credentials; error: unknown } | undefined;
    try {
      for (let attempt = 1, hasRenewed = false; ;) {
        signal.throwIfAborted();
        let used = refused ? undefined : cache.current();
        try {
          used ??= await unlessAborted(cache.renew(refused?.credentials), signal);
          const { credentials: old, error } = refused ?? {};
          refused = undefined;
          if (old && old.authorization === used.authorization && old.certificates === used.certificates) throw error;
          return await exchange(request, used, signal, consume);
        } catch (error) {
          // A token, a certificate or the authority may have been replaced since it was loaded.
          if (used && !hasRenewed && (isUnauthorized(error) || isUntrusted(error))) {
            [hasRenewed, refused] = [true, { credentials: used, error }];
            continue;
          }
          const delayMs = delayAfter(error, attempt);
          if (attempt++ > retries || !mayRepeat(error, request) || performance.now() + delayMs >= deadline) throw error;
          await sleep(delayMs, signal);
        }
      }
    } catch (error) {
      controller.abort();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  async function open(request: ApiRequest, options: CallOptions, retries?: number): Promise<OpenReply> {
    const controller = linkedController(options.signal, closing.signal);
    const close = (reason?: Error): void => controller.abort(reason);
    const keepOpen: Consume<OpenReply> = (read, contentType) => ({ contentType, read, close });
    return exchangeWithRetries({ lane: "stream", ...request }, options, controller, keepOpen, retries);
  }

  async function upgrade(request: ApiRequest, options: CallOptions, retries?: number): Promise<OpenSocket> {
    const controller = linkedController(options.signal, closing.signal);
    const { signal } = controller;
    const keepOpen: Consume<OpenSocket> = (read, _, { socket }) => ({
      ...socket!,
      closed: signal,
      read: () => read().finally(() => signal.throwIfAborted()),
      close: (reason) => controller.abort(reason),
    });
    return exchangeWithRetries({ lane: "stream", ...request }, options, controller, keepOpen, retries);
  }

  function receive<T>(request: ApiRequest, options: CallOptions, consume: Consume<T>): Promise<T> {
    const controller = new AbortController();
    const release = follow(controller, options.signal, closing.signal);
    return exchangeWithRetries(request, options, controller, consume).finally(() => {
      release();
      // A reply that was not read to its end would keep its place in the pool.
      controller.abort("the call has ended");
    });
  }

  return {
    server,
    closed: closing.signal,
    receive,
    send: (request, options, decode) =>
      receive(request, options, async (read, contentType) => decode(await readReply(read, contentType))),
    open,
    upgrade,
    warn,
    async close() {
      closing.abort(new KubewireError("the client is closed"));
      await platform.close?.();
    },
  };
}
