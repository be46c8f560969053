import { createReadStream } from "node:fs";
import { KubewireError } from "../runtime/errors.js";
import { maxInputSize, tooLarge } from "../yaml/limits.js";

export type Chunks = AsyncIterable<Buffer>;

/** What messages call a file; `-` is standard input. */
export const nameOf = (file: string): string => (file === "-" ? "<stdin>" : file);

export const openInput = (file: string): Chunks =>
  file === "-" ? process.stdin : createReadStream(file, { highWaterMark: 2 ** 20 });

/** Stops at the limit, since a pipe or a device has no size to ask for. */
export async function readLimited(input: Chunks, maxBytes: number, refusal: () => Error): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of input) {
    if ((size += chunk.length) > maxBytes) throw refusal();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A file of YAML or JSON, up to the parser's limit. */
export const readTextInput = (file: string): Promise<Buffer> =>
  readLimited(openInput(file), maxInputSize, () => new KubewireError(`${nameOf(file)}: ${tooLarge}`));
