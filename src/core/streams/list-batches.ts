import { concatenate, splitProtobufList } from "kubewire/runtime";
import type { ReadChunk } from "./chunks.js";
import { splitJsonList } from "./json-list.js";

const batchBytes = 131_072;

/**
 * Cuts a list into shorter lists as it arrives, so that decoding overlaps the transfer and the whole reply is never
 * held. Whatever cannot be cut ends up in the last one, where the codec reports any fault.
 */
export async function* listBatches(read: ReadChunk, encoding: "json" | "protobuf"): AsyncGenerator<Uint8Array, void> {
  const split = encoding === "json" ? splitJsonList : splitProtobufList;
  let pending: Uint8Array[] = [];
  let wanted = batchBytes;
  for (let chunk; (chunk = await read());) {
    pending.push(chunk);
    if ((wanted -= chunk.length) > 0 || pending.length === 1) continue;
    const bytes = concatenate(pending);
    const parts = split(bytes);
    pending = parts?.rest ?? [bytes];
    // Waiting for twice as much keeps the copying linear when an item is huge.
    wanted = parts ? batchBytes : bytes.length;
    if (parts) yield parts.batch;
  }
  yield concatenate(pending);
}
