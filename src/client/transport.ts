import { DecodeError } from "../runtime/errors.js";

export interface FetchInit {
  method: string;
  /** A name can repeat. */
  headers: [string, string][];
  body: string | Uint8Array<ArrayBuffer> | undefined;
  signal: AbortSignal;
  redirect: "manual";
}

export interface FetchReply {
  status: number;
  headers: { get(name: string): string | null };
  body: ReadableStream<Uint8Array> | AsyncIterable<Uint8Array> | null;
}

/** As much of `fetch` as the client uses. */
export type Fetch = (url: string, init: FetchInit) => Promise<FetchReply>;

export const maxReplyBytes: number = 2 ** 30;

/** Gives a body's next chunk, or undefined at its end. */
export type ReadChunk = () => Promise<Uint8Array | undefined>;

export function chunkReader(body: FetchReply["body"]): ReadChunk {
  if (!body) return async () => undefined;
  // Not every browser's streams are iterable.
  if ("getReader" in body) {
    const reader = body.getReader();
    return async () => (await reader.read()).value;
  }
  const chunks = body[Symbol.asyncIterator]();
  return async () => (await chunks.next()).value;
}

export async function readAll(read: ReadChunk): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for (let chunk = await read(); chunk; chunk = await read()) {
    length += chunk.length;
    if (length > maxReplyBytes) throw new DecodeError(`the reply is longer than ${maxReplyBytes} bytes; list in pages`);
    chunks.push(chunk);
  }
  if (chunks.length === 1) return chunks[0]!;
  const whole = new Uint8Array(length);
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}
