import { hasMagic } from "./envelope.js";
import { concatenate } from "./text.js";

/** Every batch's length is padded to this many bytes, so that it can be written in place. */
const lengthBytes = 5;

/** Where the value of the length-delimited field 1 or 2 at `at` starts and ends; undefined for anything else. */
function fieldAt(bytes: Uint8Array, at: number): { start: number; end: number } | undefined {
  if (bytes[at] !== 10 && bytes[at] !== 18) return undefined;
  for (let index = 0, length = 0; index < lengthBytes && at + 1 + index < bytes.length; index++) {
    const byte = bytes[at + 1 + index]!;
    length += (byte & 127) * 128 ** index;
    if (byte < 128) return { start: at + 2 + index, end: at + 2 + index + length };
  }
  return undefined;
}

function paddedLength(length: number): Uint8Array {
  return new Uint8Array(lengthBytes).map((_, at) => ((length / 128 ** at) & 127) | (at < lengthBytes - 1 ? 128 : 0));
}

/** Splits the start of a list into a whole list of the items that are complete, and the start of a list of the rest. */
export function splitProtobufList(bytes: Uint8Array): { batch: Uint8Array; rest: Uint8Array[] } | undefined {
  const typeMeta = hasMagic(bytes) && bytes[4] === 10 ? fieldAt(bytes, 4) : undefined;
  const list = typeMeta && bytes[typeMeta.end] === 18 ? fieldAt(bytes, typeMeta.end) : undefined;
  if (!list) return undefined;
  const limit = Math.min(list.end, bytes.length);
  let cut = list.start;
  for (let field; (field = fieldAt(bytes, cut)) && field.end <= limit;) cut = field.end;
  if (cut === list.start) return undefined;
  const header = bytes.slice(0, typeMeta!.end + 1);
  const rest = [header, paddedLength(list.end - cut), bytes.subarray(cut)];
  const length = paddedLength(cut - list.start);
  if (list.start - header.length < lengthBytes) {
    return { batch: concatenate([header, length, bytes.subarray(list.start, cut)]), rest };
  }
  bytes.set(length, header.length);
  return { batch: bytes.subarray(0, cut), rest };
}
