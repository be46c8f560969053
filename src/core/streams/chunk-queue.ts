import type { ReadChunk } from "./chunks.js";

/** Chunks on their way from a source that pushes to one reader that pulls. */
export interface ChunkQueue {
  /** Gives false once the queue is full. The source should then wait for `onRoom`. */
  push(chunk: Uint8Array): boolean;
  /** The reader gets the chunks that are left, and then the end or the error. Only the first call counts. */
  end(failure?: { error: unknown }): void;
  /** Drops the chunks that are left, and any that follow. */
  discard(): void;
  read: ReadChunk;
  /** The chunks that are at hand, without waiting. */
  takeAll(): Uint8Array[];
}

const maxQueuedBytes = 2 ** 20;

export function createChunkQueue(onRoom: () => void = () => {}): ChunkQueue {
  const chunks: Uint8Array[] = [];
  let size = 0;
  let isFull = false;
  let isDiscarding = false;
  let ending: { failure: { error: unknown } | undefined } | undefined;
  let wake: (() => void) | undefined;

  function shrinkTo(newSize: number): void {
    size = newSize;
    if (!isFull || size > maxQueuedBytes / 2) return;
    isFull = false;
    onRoom();
  }

  function takeAll(): Uint8Array[] {
    const all = chunks.splice(0);
    shrinkTo(0);
    return all;
  }

  return {
    takeAll,
    push(chunk) {
      if (isDiscarding || ending || chunk.length === 0) return !isFull;
      chunks.push(chunk);
      size += chunk.length;
      isFull ||= size >= maxQueuedBytes;
      wake?.();
      return !isFull;
    },
    end(failure) {
      ending ??= { failure };
      wake?.();
    },
    discard() {
      isDiscarding = true;
      takeAll();
    },
    async read() {
      while (chunks.length === 0 && !ending) await new Promise<void>((resolve) => (wake = resolve));
      wake = undefined;
      const chunk = chunks.shift();
      if (chunk) shrinkTo(size - chunk.length);
      else if (ending!.failure) throw ending!.failure.error;
      return chunk;
    },
  };
}
