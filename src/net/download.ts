import { KubewireError } from "kubewire/runtime";

/** The largest upstream file is about 4 MB. */
export const maxDownloadBytes: number = 256 * 2 ** 20;
const silenceMs = 60_000;

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

/** Downloads a URL whole. Honours `HTTPS_PROXY` and `NO_PROXY`, and never prints the URL's credentials. */
export async function download(
  url: string,
  progress: (status: string) => void,
  maxBytes: number = maxDownloadBytes,
): Promise<Buffer> {
  const { EnvHttpProxyAgent, fetch } = await import("undici");
  const target = new URL(url);
  const login = target.username && `${decodeURIComponent(target.username)}:${decodeURIComponent(target.password)}`;
  target.username = target.password = "";
  const shown = target.origin + target.pathname;
  const dispatcher = new EnvHttpProxyAgent({ headersTimeout: silenceMs, bodyTimeout: silenceMs });
  const chunks: Uint8Array[] = [];
  let size = 0;
  progress(`downloading ${shown}`);
  try {
    const headers = login ? { authorization: `Basic ${Buffer.from(login).toString("base64")}` } : undefined;
    const response = await fetch(target, { dispatcher, headers });
    if (!response.ok) throw new Error(`the server answered ${response.status} ${response.statusText}`);
    let lastReport = Date.now();
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) throw new Error(`it is larger than ${megabytes(maxBytes)}`);
      if (Date.now() - lastReport < 1000) continue;
      lastReport = Date.now();
      progress(`${megabytes(size)} so far`);
    }
  } catch (error) {
    const { message, cause } = error as Error & { cause?: Error };
    const interrupted = size > 0 ? `interrupted after ${size} bytes: ` : "";
    throw new KubewireError(`could not download ${shown}: ${interrupted}${cause?.message || message}`);
  } finally {
    await dispatcher.destroy();
  }
  progress(megabytes(size));
  return Buffer.concat(chunks);
}
