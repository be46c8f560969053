import { decodeGoString } from "../text.js";

// Most strings in a reply recur. Finding one by its bytes is quicker than making it, and saves its memory.
const slotBits = 12;
const longestCached = 128;
const cachedText: string[] = /* @__PURE__ */ Array<string>(4096);
/** Per slot: the length, the last word, then the other words. */
const cachedWords = /* @__PURE__ */ new Int32Array(4096 * 33);

export function stringAt(bytes: Uint8Array, view: DataView, start: number, end: number): string {
  const length = end - start;
  if (length > longestCached) return decodeGoString(bytes, start, end);
  const lastAt = end - 4;
  // Before a shorter string lie its tag, its length and the magic; they are shifted out.
  const last = length < 4 ? view.getInt32(lastAt, true) >> (32 - 8 * length) : view.getInt32(lastAt, true);
  let hash = last + length;
  if (length > 4) {
    hash = Math.imul(hash, 0x85ebca6b) ^ view.getInt32(start, true);
    hash = Math.imul(hash, 0x85ebca6b) ^ view.getInt32((start + lastAt) >>> 1, true);
  }
  const slot = Math.imul(hash ^ (hash >>> 15), 0x9e3779b1) >>> (32 - slotBits);
  const words = cachedWords;
  const base = slot * 33;
  let at = start;
  let word = base + 2;
  if (words[base] === length && words[base + 1] === last) {
    for (; at < lastAt && words[word] === view.getInt32(at, true); at += 4) word++;
    if (at >= lastAt) return cachedText[slot]!;
  }
  words[base] = length;
  words[base + 1] = last;
  for (; at < lastAt; at += 4) words[word++] = view.getInt32(at, true);
  return (cachedText[slot] = decodeGoString(bytes, start, end));
}
