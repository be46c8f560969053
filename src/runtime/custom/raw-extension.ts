import type { JsonValue } from "../types.js";
import { parseCbor } from "./cbor.js";
import { parseEmbedded, readRaw } from "./embedded-json.js";

export function readRawExtension(expected: number, holder: object = {}, key = ""): JsonValue {
  return readRaw(expected, (input, start, stop) => {
    const raw = input.subarray(start, stop);
    const isCbor = raw[0] === 0xd9 && raw[1] === 0xd9 && raw[2] === 0xf7;
    return isCbor ? parseCbor(raw, holder, key) : parseEmbedded(raw, holder, key);
  });
}
