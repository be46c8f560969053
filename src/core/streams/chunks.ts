import { concatenate } from "kubewire/runtime";

/** Gives a body's next chunk, or undefined at its end. */
export type ReadChunk = () => Promise<Uint8Array | undefined>;

export function chunkReader(body: ReadableStream<Uint8Array> | AsyncIterable<Uint8Array> | null): ReadChunk {
  if (!body) return async () => undefined;
  // Not every browser's streams are iterable.
  if ("getReader" in body) {
    const reader = body.getReader();
    return async () => (await reader.read()).value;
  }
  const chunks = body[Symbol.asyncIterator]();
  return async () => (await chunks.next()).value;
}

/** For a body that is kept whole. Stops at the limit, since a pipe or a socket has no size to ask for. */
export function withSizeLimit(read: ReadChunk, maxBytes: number, refusal: () => Error): ReadChunk {
  let length = 0;
  return async () => {
    const chunk = await read();
    if ((length += chunk?.length ?? 0) > maxBytes) throw refusal();
    return chunk;
  };
}

export async function readAll(read: ReadChunk): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  for (let chunk; (chunk = await read());) chunks.push(chunk);
  return concatenate(chunks);
}
