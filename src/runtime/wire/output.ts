import { EncodeError, maxDepth, tooDeep } from "../errors.js";
import { encodeBinary, encodeUtf8 } from "../text.js";

const noBytes = /* @__PURE__ */ new Uint8Array(0);
/** A scratch buffer up to this size is kept for the next call; a larger one only until memory is collected. */
const largestKept = 65536;

let bytes = noBytes;
let position = 0;
let depth = 0;
/** Where the content of each open length-delimited value starts. */
let starts: number[] = [];
let spare: WeakRef<Uint8Array<ArrayBuffer>> | undefined;

function grow(count: number): void {
  const old = bytes;
  bytes = spare?.deref() ?? noBytes;
  spare = undefined;
  if (bytes.length < position + count) bytes = new Uint8Array(2 * (position + count) + 4096);
  bytes.set(old.subarray(0, position));
}

function reserve(count: number): void {
  if (position + count > bytes.length) grow(count);
}

export function putByte(byte: number): void {
  reserve(1);
  bytes[position++] = byte;
}

/** Writes an unsigned 32-bit number into room that is already reserved. */
function putUnsigned(value: number): void {
  for (; value > 127; value >>>= 7) bytes[position++] = value | 128;
  bytes[position++] = value;
}

/** Writes the 64-bit integer with these signed halves. */
export function putVarint(field: number, low: number, high: number): void {
  reserve(15);
  putUnsigned(field * 8);
  for (; high; high >>>= 7) {
    bytes[position++] = low | 128;
    low = (low >>> 7) | (high << 25);
  }
  putUnsigned(low >>> 0);
}

export function putDouble(field: number, value: number): void {
  reserve(13);
  putUnsigned(field * 8 + 1);
  new DataView(bytes.buffer).setFloat64(position, value, true);
  position += 8;
}

/** Writes text as UTF-8, without a length. */
export function putText(text: string): void {
  reserve(text.length * 3);
  position += encodeUtf8(text, bytes, position);
}

export function putBytes(source: Uint8Array): void {
  reserve(source.length);
  bytes.set(source, position);
  position += source.length;
}

/** Writes one byte per character, without a length. */
export function putBinary(text: string): void {
  reserve(text.length);
  encodeBinary(text, bytes, position);
  position += text.length;
}

/** Fills in the one-byte length before `start`, and moves the content along if the length needs more. */
function putLength(start: number): void {
  const length = position - start;
  if (length < 128) {
    bytes[start - 1] = length;
    return;
  }
  const extra = ((31 - Math.clz32(length)) / 7) | 0;
  reserve(extra);
  bytes.copyWithin(start + extra, start, position);
  position = start - 1;
  putUnsigned(length);
  position += length;
}

export function putString(field: number, text: string): void {
  const { length } = text;
  reserve(32);
  putUnsigned(field * 8 + 2);
  const target = bytes;
  const start = position + 1;
  // Below this length a loop beats the call into the engine.
  if (length < 24) {
    let seen = 0;
    for (let index = 0; index < length; index++) seen |= target[start + index] = text.charCodeAt(index);
    target[start - 1] = length;
    position = start + length;
    if (seen < 128) return;
  }
  position = start;
  putText(text);
  putLength(start);
}

/** Writes text as a JSON string. */
export function putJsonString(text: string): void {
  reserve(text.length * 2 + 2);
  const target = bytes;
  let at = position;
  target[at++] = 34;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code < 32 || code > 126) return putText(JSON.stringify(text));
    if (code === 34 || code === 92) target[at++] = 92;
    target[at++] = code;
  }
  target[at++] = 34;
  position = at;
}

/** Opens a length-delimited value. */
export function begin(field: number): void {
  if (depth >= maxDepth) throw new EncodeError(tooDeep);
  reserve(6);
  putUnsigned(field * 8 + 2);
  starts[depth++] = ++position;
}

/** Drops what has been written into the open value. */
export function restart(): void {
  position = starts[depth - 1]!;
}

export function end(): void {
  putLength(starts[--depth]!);
}

/** Returns what `write` puts. */
export function encode(write: () => void): Uint8Array<ArrayBuffer> {
  // A getter on the object being written may itself encode something.
  const outer = position > 0 ? ([bytes, position, depth, starts] as const) : undefined;
  if (outer) [bytes, position, depth, starts] = [noBytes, 0, 0, []];
  try {
    write();
    return bytes.slice(0, position);
  } finally {
    position = depth = 0;
    if (outer) [bytes, position, depth, starts] = outer;
    else if (bytes.length > largestKept) {
      spare = new WeakRef(bytes);
      bytes = noBytes;
    }
  }
}
