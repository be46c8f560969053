import { maxDepth, tooDeep } from "../errors.js";
import { withPrintedDigits } from "../exact.js";
import { setOwn, type Fields } from "../records.js";
import { decodeGoString, toBase64 } from "../text.js";
import { fail } from "../wire/cursor.js";

// Only the subset that Kubernetes writes (RFC 8949): definite lengths, and byte strings standing for text.

function halfFloat(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const magnitude = exponent === 31 ? NaN : ((bits & 1023) + (exponent ? 1024 : 0)) * 2 ** ((exponent || 1) - 25);
  return bits >> 15 ? -magnitude : magnitude;
}

/** The JSON value of CBOR that a client stored in a RawExtension, with large integers as bigints. */
export function parseCbor(input: Uint8Array): unknown {
  const view = new DataView(input.buffer, input.byteOffset, input.length);
  const invalid = (): never => fail("invalid CBOR");
  let position = 0;
  const take = (count: number): number => ((position += count) > input.length ? invalid() : position - count);

  function read(depth: number): unknown {
    if (depth > maxDepth) fail(tooDeep);
    const head = input[take(1)]!;
    const [major, info] = [head >> 5, head & 31];
    if (info > 27) invalid();
    const start = take(info < 24 ? 0 : 1 << (info - 24));
    const argument = input
      .subarray(start, position)
      .reduce((sum, byte) => sum * 256n + BigInt(byte), BigInt(info < 24 ? info : 0));
    const size = Number(argument);
    if (major < 2) {
      const integer = major ? -1n - argument : argument;
      return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
    }
    if (major < 4) return decodeGoString(input.subarray(take(size), position));
    if (major === 4) {
      const items: unknown[] = [];
      while (items.length < size) items.push(read(depth + 1));
      return items;
    }
    if (major === 5) {
      const object: Fields = {};
      for (let index = 0; index < size; index++) {
        const name = read(depth + 1);
        if (typeof name !== "string") return invalid();
        setOwn(object, name, read(depth + 1));
      }
      return object;
    }
    if (major === 6) {
      // Tag 22 marks bytes that JSON shows as base64; 55799 only says that this is CBOR.
      if (size === 55799) return read(depth + 1);
      const payload = position;
      if (size !== 22 || input[payload]! >> 5 !== 2) invalid();
      read(depth + 1);
      const lengthInfo = input[payload]! & 31;
      return toBase64(input, payload + 1 + (lengthInfo < 24 ? 0 : 1 << (lengthInfo - 24)), position);
    }
    if (info === 20 || info === 21) return info === 21;
    if (info === 22) return null;
    const float =
      info === 27 ? view.getFloat64(start) : info === 26 ? view.getFloat32(start) : info === 25 ? halfFloat(size) : NaN;
    return Number.isFinite(float) ? withPrintedDigits(float) : invalid();
  }

  const value = read(1);
  return position === input.length ? value : invalid();
}
