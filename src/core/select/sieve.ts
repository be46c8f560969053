// Copies the selected fields of a protobuf message into a shorter one, which the kind's own decoder then reads.
import { hasMagic } from "kubewire/runtime";
import { fieldsAt, type Decode, type Place } from "./field-numbers.js";
import { refuseField, type Tree } from "./tree.js";

export interface Sieve {
  /** By field number: whether to copy the field, or the sieve for its content. */
  fields: (Sieve | boolean | undefined)[];
  keepsRest: boolean;
}

/** Refuses a field that the message at `place` does not have. */
export function sieveOf(decode: Decode, { fields, keepsRest }: Tree, place: Place): Sieve {
  const sieve: Sieve = { fields: [], keepsRest };
  const wanted = new Map(fields);
  // The envelope has these.
  if (place.numbers.length === 0) for (const key of ["apiVersion", "kind"]) wanted.delete(key);
  for (const found of wanted.size > 0 ? fieldsAt(decode, place) : []) {
    const part = wanted.get(found.keys.at(-1)!);
    if (part === undefined) continue;
    if (typeof part === "object" && found.form === "scalar") refuseField(found.keys, "it has no fields; write true");
    const [number, ...outer] = found.numbers.slice(place.numbers.length).reverse();
    const holder = outer.reduceRight(
      (parent, each) => (parent.fields[each] ??= { fields: [], keepsRest }) as Sieve,
      sieve,
    );
    holder.fields[number!] =
      typeof part === "object" && found.form === "message" ? sieveOf(decode, part, found) : Boolean(part);
    wanted.delete(found.keys.at(-1)!);
    if (wanted.size === 0) break;
  }
  // A kind inside another has a type in JSON only.
  for (const key of wanted.keys())
    if (key !== "apiVersion" && key !== "kind") refuseField([...place.keys, key], "there is no such field");
  return sieve;
}

/** Returns where the output ends, or -1 for input that is not well-formed. A length keeps its width, by padding. */
function sift(
  input: Uint8Array,
  at: number,
  end: number,
  { fields, keepsRest }: Sieve,
  output: Uint8Array,
  out: number,
): number {
  while (at < end) {
    let start = at;
    let tag = input[at++]!;
    if (tag >= 128) tag += (input[at++]! << 7) - 128;
    // No release has a field whose tag takes three bytes.
    if (tag >= 1 << 14) return -1;
    const lengthAt = at;
    const wireType = tag & 7;
    let valueAt = at;
    if (wireType === 2) {
      let length = input[at++]!;
      if (length >= 128) {
        length -= 128;
        let scale = 128;
        for (; input[at]! >= 128; scale *= 128) length += (input[at++]! - 128) * scale;
        length += input[at++]! * scale;
      }
      if (!(length <= end - at)) return -1;
      valueAt = at;
      at += length;
    } else if (wireType === 0) {
      while (input[at++]! >= 128);
    } else if (wireType === 1 || wireType === 5) at += wireType === 1 ? 8 : 4;
    else return -1;
    if (at > end || tag < 8) return -1;
    const action = (tag >> 3 < fields.length ? fields[tag >> 3] : undefined) ?? keepsRest;
    if (action === false) continue;
    const isWhole = action === true || wireType !== 2;
    const stop = isWhole ? at : lengthAt;
    if (stop - start > 200) {
      output.set(input.subarray(start, stop), out);
      out += stop - start;
    } else while (start < stop) output[out++] = input[start++]!;
    if (isWhole) continue;
    const contentAt = out + valueAt - lengthAt;
    const contentEnd = sift(input, valueAt, at, action, output, contentAt);
    if (contentEnd < 0) return -1;
    for (let length = contentEnd - contentAt; out < contentAt; length >>>= 7)
      output[out++] = (length & 127) | (out < contentAt ? 128 : 0);
    out = contentEnd;
  }
  return out;
}

let scratch: Uint8Array | undefined;

/** A decoder of only what the sieve lets through. Input that cannot be sifted is left whole, for `decode` to judge. */
export function sifting(decode: Decode, content: Sieve): Decode {
  const envelope: Sieve = { fields: [undefined, true, content], keepsRest: true };
  return (input) => {
    if (!ArrayBuffer.isView(input) || !hasMagic(input)) return decode(input);
    const output = input.length > 2 ** 18 ? new Uint8Array(input.length) : (scratch ??= new Uint8Array(2 ** 18));
    for (let at = 0; at < 4; at++) output[at] = input[at]!;
    const end = sift(input, 4, input.length, envelope, output, 4);
    return decode(end < 0 ? input : output.subarray(0, end));
  };
}
