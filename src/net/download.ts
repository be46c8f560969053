import { KubewireError } from "kubewire/runtime";
import { backoffMs, retryAfterSeconds, sleep } from "../core/async/timing.js";
import { parseUrl } from "../core/input/urls.js";
import { basicAuthorization } from "./dial.js";
import { http } from "./node-http.js";
import { createPool, type PoolReply } from "./pool.js";
import { chooseProxy } from "./proxy.js";

/** The largest upstream file is about 4 MB. */
export const maxDownloadBytes: number = 256 * 2 ** 20;
const silenceMs = 60_000;
const maxRedirects = 10;
const maxAttempts = 5;

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

type Report = (status: string) => void;

async function readBody({ body }: PoolReply, maxBytes: number, onChunk: (size: number) => void): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of body) {
      chunks.push(chunk);
      if ((size += chunk.length) > maxBytes) throw new Error(`it is larger than ${megabytes(maxBytes)}`);
      onChunk(size);
    }
  } catch (error) {
    throw new Error(`interrupted after ${size} bytes: ${(error as Error).message}`);
  }
  return Buffer.concat(chunks);
}

/** One request. Only a reply of success has `content`. */
async function requestOnce(url: URL, progress: Report, maxBytes: number): Promise<PoolReply & { content?: Buffer }> {
  const pool = createPool({ server: url, proxy: chooseProxy(url, undefined, process.env) });
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), silenceMs);
  const login = basicAuthorization(url);
  const headers: [string, string][] = [
    ["user-agent", "kubewire"],
    ...(login ? [["authorization", login] as [string, string]] : []),
  ];
  let lastReport = performance.now();
  try {
    const reply = await pool.request(url, { method: "GET", headers, signal: controller.signal });
    if (reply.statusCode >= 300) return { ...reply, body: reply.body.destroy() };
    const content = await readBody(reply, maxBytes, (size) => {
      timer.refresh();
      if (performance.now() - lastReport < 1000) return;
      lastReport = performance.now();
      progress(`${megabytes(size)} so far`);
    });
    return { ...reply, content };
  } catch (error) {
    throw controller.signal.aborted ? new Error("the server was silent for a minute") : error;
  } finally {
    clearTimeout(timer);
    pool.destroy();
  }
}

async function fetchWhole(start: URL, progress: Report, maxBytes: number): Promise<Buffer> {
  for (let url = start, redirects = 0, attempt = 1; ;) {
    const { statusCode, headers, content } = await requestOnce(url, progress, maxBytes);
    if (content) return content;
    const delayMs = Math.max(
      (retryAfterSeconds(headers["retry-after"]?.toString() ?? null) ?? 0) * 1000,
      backoffMs(attempt),
    );
    if (statusCode < 400 && headers["location"] && redirects++ < maxRedirects) {
      const next = parseUrl("a redirect", `${headers["location"]}`, ["https", "http"], url.href);
      // Credentials stay with the server that they were given for.
      url = Object.assign(next, next.origin === url.origin && { username: url.username, password: url.password });
    } else if ([429, 502, 503, 504].includes(statusCode) && attempt++ < maxAttempts && delayMs <= silenceMs) {
      progress(`the server answered ${statusCode}; trying again`);
      await sleep(delayMs);
    } else throw new Error(`the server answered ${statusCode} ${http.STATUS_CODES[statusCode] ?? ""}`);
  }
}

/** Downloads a URL whole, through the proxy that the client would use. Never prints the URL's credentials. */
export async function download(url: string, progress: Report, maxBytes: number = maxDownloadBytes): Promise<Buffer> {
  const target = new URL(url);
  const shown = target.origin + target.pathname;
  progress(`downloading ${shown}`);
  const content = await fetchWhole(target, progress, maxBytes).catch((error: Error) => {
    throw new KubewireError(`could not download ${shown}: ${error.message}`);
  });
  progress(megabytes(content.length));
  return content;
}
