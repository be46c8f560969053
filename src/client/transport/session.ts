import { KubewireError } from "kubewire/runtime";
import { follow, linkedController, unlessAborted } from "../../core/abort.js";
import { chunkReader, readAll, type ReadChunk } from "../../core/chunks.js";
import { sleep, startTimer } from "../../core/timing.js";
import { cacheCredentials, impersonationHeaders, type Credentials } from "../config/credentials.js";
import type { ClientSettings, Fetch } from "../config/settings.js";
import {
  ApiError,
  ConfigError,
  ConnectionError,
  connectionFailure,
  delayAfter,
  isTransient,
  isUnauthorized,
} from "../errors.js";
import { contentTypeOf, createWarningPrinter, decodeFailure, limited, parseWarnings, type Reply } from "./replies.js";
import { describe, pathWithQuery, type ApiRequest } from "./request.js";

export interface CallOptions {
  /** Aborting makes the call throw the signal's reason. */
  signal?: AbortSignal;
  /** The time allowed for a request and its retries; for a stream, until it opens. 0 means no limit. */
  timeoutMs?: number;
}

/** What differs between Node and a browser. */
export interface Platform {
  server: URL;
  fetch: Fetch;
  loadCredentials(signal: AbortSignal): Promise<Credentials>;
  close?(): Promise<void>;
}

/** Reads a successful reply. It runs again if the request is repeated. */
type Consume<T> = (read: ReadChunk, contentType: string) => T | Promise<T>;

export interface OpenReply {
  contentType: string;
  read: ReadChunk;
  /** Frees the connection. A `read` that is waiting throws `reason`. */
  close(reason?: Error): void;
}

export interface Session {
  readonly server: string;
  /** Aborts when the client is closed. */
  readonly closed: AbortSignal;
  /** Gets a whole successful reply. */
  send(request: ApiRequest, options: CallOptions): Promise<Reply>;
  /** Has `consume` read a whole successful reply as it arrives. */
  receive<T>(request: ApiRequest, options: CallOptions, consume: Consume<T>): Promise<T>;
  /** Gets the start of a successful reply. */
  open(request: ApiRequest, options: CallOptions, retries?: number): Promise<OpenReply>;
  close(): Promise<void>;
}

/** How long to wait before repeating a request; undefined if that is unsafe or useless. */
function retryDelayMs(error: unknown, { method }: ApiRequest, attempt: number): number | undefined {
  if (!isTransient(error)) return undefined;
  const { code } = error as ApiError | ConnectionError;
  const asked = error instanceof ApiError ? error.retryAfterSeconds : undefined;
  // A write is repeated only if it surely did not happen. A 429 without a delay is a verdict, as on an eviction.
  const isSafe = method === "GET" || code === "ECONNREFUSED" || (code === 429 && asked !== undefined);
  if (!isSafe || (code === 500 && asked === undefined)) return undefined;
  return delayAfter(error, attempt);
}

/** Sends requests with credentials, time-outs and retries. */
export async function openSession(platform: Platform, settings: ClientSettings): Promise<Session> {
  const server = platform.server.origin + platform.server.pathname.replace(/\/+$/, "");
  const fetch = settings.wrapFetch?.(platform.fetch) ?? platform.fetch;
  const warn = settings.onWarning ?? createWarningPrinter();
  const impersonation = impersonationHeaders(settings.impersonate);
  if (platform.fetch === settings.fetch && new Map(impersonation).size < impersonation.length) {
    throw new ConfigError("fetch joins repeated headers, so it cannot impersonate several groups or extra values");
  }
  const closing = new AbortController();
  const cache = cacheCredentials(() => platform.loadCredentials(closing.signal));
  // A login may take longer than any request is given.
  await cache.renew();

  async function exchange<T>(
    request: ApiRequest,
    { authorization }: Credentials,
    signal: AbortSignal,
    consume: Consume<T>,
  ): Promise<T> {
    const { method, body, accept } = request;
    const headers: [string, string][] = [["accept", accept], ...impersonation];
    if (authorization) headers.push(["authorization", authorization]);
    if (body) headers.push(["content-type", body.contentType]);
    const fail = (thrown: unknown): never => {
      throw signal.aborted ? signal.reason : connectionFailure(thrown, `${method} ${server}${request.path}`);
    };
    signal.throwIfAborted();
    const init = { method, headers, body: body?.content, signal, redirect: "manual" } as const;
    const head = await fetch(server + pathWithQuery(request), init).catch(fail);
    const readChunk = chunkReader(head.body);
    const read: ReadChunk = () => readChunk().catch(fail);
    for (const warning of parseWarnings(head.headers.get("warning"))) warn(warning);
    if (head.status >= 200 && head.status < 300) return consume(read, contentTypeOf(head));
    throw decodeFailure(head, await readAll(limited(read)), describe(request), authorization?.replace(/^\w+ /, ""));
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
    try {
      for (let attempt = 1, hasRenewed = false; ;) {
        signal.throwIfAborted();
        const used = cache.current() ?? (await unlessAborted(cache.renew(), signal));
        try {
          return await exchange(request, used, signal, consume);
        } catch (error) {
          if (isUnauthorized(error) && !hasRenewed) {
            hasRenewed = true;
            const renewed = await unlessAborted(cache.renew(used), signal);
            if (renewed.authorization !== used.authorization || renewed.cert !== used.cert) continue;
          }
          const delayMs = attempt > retries ? undefined : retryDelayMs(error, request, attempt++);
          if (delayMs === undefined || performance.now() + delayMs >= deadline) throw error;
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
    return exchangeWithRetries(request, options, controller, keepOpen, retries);
  }

  function receive<T>(request: ApiRequest, options: CallOptions, consume: Consume<T>): Promise<T> {
    const controller = new AbortController();
    const release = follow(controller, options.signal, closing.signal);
    return exchangeWithRetries(request, options, controller, consume).finally(release);
  }

  return {
    server,
    closed: closing.signal,
    receive,
    send: (request, options) =>
      receive(request, options, async (read, contentType) => ({ contentType, bytes: await readAll(limited(read)) })),
    open,
    async close() {
      closing.abort(new KubewireError("the client is closed"));
      await platform.close?.();
    },
  };
}
