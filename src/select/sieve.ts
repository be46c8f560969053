// Copies the selected fields of a protobuf message into a shorter one, which the kind's own decoder then reads.
import { hasMagic } from "kubewire/runtime";
import type { Choices, Decode } from "./field-numbers.js";

interface Sieve {
  /** By field number: whether to copy the field, or the sieve for its content. */
  fields: (Sieve | boolean | undefined)[];
  keepsRest: boolean;
}

function sieveOf({ place, fields, keepsRest }: Choices): Sieve {
  const sieve: Sieve = { fields: [], keepsRest };
  for (const { numbers, part, inside } of fields) {
    const [number, ...outer] = numbers.slice(place.numbers.length).reverse();
    const holder = outer.reduceRight(
      (parent, each) => (parent.fields[each] ??= { fields: [], keepsRest }) as Sieve,
      sieve,
    );
    holder.fields[number!] = inside ? sieveOf(inside) : Boolean(part);
  }
  return sieve;
}

const usualSize = 2 ** 18;

/** Grows with what is selected, since a buffer as large as the input would set off the garbage collector. */
let output = /* @__PURE__ */ new Uint8Array(0);

function copy(input: Uint8Array, start: number, end: number, out: number): number {
  if (out + end - start > output.length) {
    const larger = new Uint8Array(Math.max(usualSize, 2 * (out + end - start)));
    larger.set(output.subarray(0, out));
    output = larger;
  }
  const target = output;
  if (end - start > 100) target.set(input.subarray(start, end), out);
  else for (let at = start, to = out; at < end;) target[to++] = input[at++]!;
  return out + end - start;
}

/** Returns where the output ends, or -1 for input that is not as Go writes it. A length keeps its width, by padding. */
function sift(input: Uint8Array, at: number, end: number, { fields, keepsRest }: Sieve, out: number): number {
  /** Where the run of fields starts that are to be copied. */
  let run = at;
  while (at < end) {
    const start = at;
    let tag = input[at++]!;
    if (tag >= 128) tag += (input[at++]! << 7) - 128;
    const lengthAt = at;
    let value = input[at++]!;
    if (value >= 128 && (tag & 5) === 0) {
      value -= 128;
      let scale = 128;
      for (; input[at]! >= 128 && at - lengthAt < 9; scale *= 128) value += (input[at++]! - 128) * scale;
      if (input[at]! >= 128) return -1;
      value += input[at++]! * scale;
    }
    const valueAt = at;
    const wireType = tag & 7;
    if (wireType === 2) {
      if (!(value <= end - at)) return -1;
      at += value | 0;
    } else if (wireType === 1) at += 7;
    else if (wireType !== 0) return -1;
    if (!(at <= end && tag >= 8 && tag < 1 << 14)) return -1;
    const action = (tag >> 3 < fields.length ? fields[tag >> 3] : undefined) ?? keepsRest;
    if (action === true || (action !== false && wireType !== 2)) continue;
    if (action === false) {
      if (run < start) out = copy(input, run, start, out);
    } else {
      const contentAt = copy(input, run, valueAt, out);
      if ((out = sift(input, valueAt, at, action, contentAt)) < 0) return -1;
      for (let to = contentAt - (valueAt - lengthAt), length = out - contentAt; to < contentAt; length >>>= 7)
        output[to++] = (length & 127) | (to < contentAt ? 128 : 0);
    }
    run = at;
  }
  return run < end ? copy(input, run, end, out) : out;
}

/** A decoder of only what the sieve lets through. Input that cannot be sifted is left whole, for `decode` to judge. */
export function sifting(decode: Decode, choices: Choices): Decode {
  const envelope: Sieve = { fields: [undefined, true, sieveOf(choices)], keepsRest: true };
  return (input) => {
    if (!ArrayBuffer.isView(input) || !hasMagic(input)) return decode(input);
    const end = sift(input, 4, input.length, envelope, copy(input, 0, 4, 0));
    const sifted = end < 0 ? input : output.subarray(0, end);
    if (output.length > 4 * usualSize) output = new Uint8Array(0);
    return decode(sifted);
  };
}
