import { decodeUtf8 } from "../text.js";
import { readWithReplacements } from "./cursor.js";

// Most strings in a reply recur. Finding one by its bytes is quicker than making it, and saves its memory.
const cachedText: string[] = /* @__PURE__ */ Array<string>(4096);
/** Per slot: the hash of the last string that missed, and that of the cached one. */
const hashes = /* @__PURE__ */ new Int32Array(4096 * 2);
/** Per slot: the cached string's bytes, up to 256. */
const cachedWords = /* @__PURE__ */ new Int32Array(4096 * 65);

function decodeString(bytes: Uint8Array, start: number, end: number): string {
  const text = decodeUtf8(bytes, start, end);
  return text.includes("\ufffd") ? readWithReplacements(bytes.subarray(start, end)) : text;
}

export function stringAt(bytes: Uint8Array, view: DataView, start: number, end: number): string {
  const length = end - start;
  if (length > 256) return decodeString(bytes, start, end);
  const lastAt = end - 4;
  // Before a shorter string lie its tag, its length and the magic; they are shifted out.
  const last = view.getInt32(lastAt, true) >> (length < 4 ? 32 - 8 * length : 0);
  let hash = last;
  if (length > 4) {
    hash = Math.imul(hash, 0x9e3779b1) ^ view.getInt32(start, true);
    hash = Math.imul(hash, 0x9e3779b1) ^ view.getInt32((start + lastAt) >>> 1, true);
  }
  // The low bits hold the length, so that equal hashes mean equal lengths.
  hash = (Math.imul(hash ^ (hash >>> 15) ^ length, 0x9e3779b1) & ~511) | length;
  const slot = hash >>> 20;
  const words = cachedWords;
  let at = start;
  let word = slot * 65;
  if (hashes[slot * 2 + 1] === hash && words[word++] === last) {
    for (; at < lastAt && words[word] === view.getInt32(at, true); at += 4) word++;
    if (at >= lastAt) return cachedText[slot]!;
  }
  const text = decodeString(bytes, start, end);
  // Only a second sighting gets in, so that names and UIDs neither pay for caching nor evict what recurs.
  if (hashes[slot * 2] === hash && !text.includes("\ufffd")) {
    hashes[slot * 2 + 1] = hash;
    cachedText[slot] = text;
    words[(word = slot * 65)] = last;
    for (at = start; at < lastAt; at += 4) words[++word] = view.getInt32(at, true);
  }
  hashes[slot * 2] = hash;
  return text;
}
