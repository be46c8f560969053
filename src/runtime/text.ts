import { refuse } from "./records.js";

/** Buffer's own converters, which take any Uint8Array and a range, and so need no view per call. */
interface BufferMethods {
  utf8Slice?(this: Uint8Array, start: number, end: number): string;
  base64Slice?(this: Uint8Array, start: number, end: number): string;
  utf8Write?(this: Uint8Array, text: string, start: number, room: number): number;
  latin1Write?(this: Uint8Array, text: string, start: number, room: number): number;
}

const native: BufferMethods = /* @__PURE__ */ (() => globalThis.Buffer?.prototype ?? {})();
const decoder = /* @__PURE__ */ new TextDecoder("utf-8", { ignoreBOM: true });
const encoder = /* @__PURE__ */ new TextEncoder();

export function decodeUtf8(bytes: Uint8Array, start: number, end: number): string {
  return native.utf8Slice ? native.utf8Slice.call(bytes, start, end) : decoder.decode(bytes.subarray(start, end));
}

/** As `decodeUtf8`, but with one U+FFFD per bad byte, as Go has it, rather than one per cut-off character. */
export function decodeGoString(bytes: Uint8Array): string {
  const marked = bytes.map((byte, at, all) => {
    const continues = (offset: number): boolean => all[at + offset]! >> 6 === 2;
    return byte < 0xe0 || (continues(2) && (byte < 0xf0 || continues(3))) ? byte : 0xff;
  });
  return decodeUtf8(marked, 0, marked.length);
}

/** Returns how many bytes it wrote. There must be room for three per UTF-16 unit. */
export function encodeUtf8(text: string, bytes: Uint8Array, start: number): number {
  return native.utf8Write
    ? native.utf8Write.call(bytes, text, start, text.length * 3)
    : encoder.encodeInto(text, bytes.subarray(start)).written;
}

/** The padded base64 of a range of bytes. */
export function toBase64(bytes: Uint8Array, start: number, end: number): string {
  if (native.base64Slice) return native.base64Slice.call(bytes, start, end);
  let binary = "";
  for (; start < end; start += 4096)
    binary += String.fromCharCode(...bytes.subarray(start, Math.min(end, start + 4096)));
  return btoa(binary);
}

/** Writes one byte per character, as `atob` gives them. */
export function encodeBinary(text: string, bytes: Uint8Array, start: number): void {
  if (native.latin1Write) native.latin1Write.call(bytes, text, start, text.length);
  else for (let index = 0; index < text.length; index++) bytes[start + index] = text.charCodeAt(index);
}

/** Joins chunks into one array. A single chunk is not copied. */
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

/** One character for each byte. */
export function binaryOf(base64: unknown): string {
  try {
    if (typeof base64 === "string") return atob(base64);
  } catch {
    // Refused below.
  }
  return refuse("padded base64", base64);
}

/** The bytes in base64 text. Throws an `EncodeError` if it is not base64. */
export const fromBase64 = (text: string): Uint8Array => Uint8Array.from(binaryOf(text), (byte) => byte.charCodeAt(0));
