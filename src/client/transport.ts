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

const maxReplyBytes = 2 ** 30;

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

/** For a body that is kept whole, as opposed to a stream. */
export function withSizeLimit(read: ReadChunk): ReadChunk {
  let length = 0;
  return async () => {
    const chunk = await read();
    length += chunk?.length ?? 0;
    if (length > maxReplyBytes) throw new DecodeError(`the reply is longer than ${maxReplyBytes} bytes; list in pages`);
    return chunk;
  };
}

export function concatenate(chunks: Uint8Array[]): Uint8Array {
  if (chunks.length === 1) return chunks[0]!;
  const whole = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}

export async function readAll(read: ReadChunk): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  for (let chunk, next = withSizeLimit(read); (chunk = await next());) chunks.push(chunk);
  return concatenate(chunks);
}
