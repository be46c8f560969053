// Which number a field has is known only to the generated decoder: a table of it would go into every program's bundle.
// So the decoder is asked. It is given a message with one field set, and the key that changes is that field's name.
import { DecodeError, isRecord, type Fields } from "kubewire/runtime";

export type Decode = (bytes: Uint8Array) => object;

/** Where a message lies in an object: by field numbers, and by JSON names. An inlined struct has no name. */
export interface Place {
  numbers: number[];
  keys: string[];
}

export interface FoundField extends Place {
  /** `open` is a map or embedded JSON, which may have any key. */
  form: "message" | "open" | "scalar";
}

/** Upstream's highest is 44. */
const highestNumber = 127;

/** One of these is not zero for any field, as a wire type and a value. The first also shows a message, as `$unknown`. */
const samples: [wireType: number, value: number[]][] = [
  [2, [4, 0xc2, 0xa0, 1, 0]],
  [0, [1]],
  [2, [2, 8, 1]],
  [2, [3, 10, 1, 0x31]],
  [1, [0, 0, 0, 0, 0, 0, 0xf0, 0x3f]],
];

const varint = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >> 7)]);

const envelopeStart = [0x6b, 0x38, 0x73, 0];

const firstOf = (value: unknown): unknown => (Array.isArray(value) ? value[0] : value);

/** What the message at a place reads as, if it holds these bytes. */
function readAt(decode: Decode, { numbers, keys }: Place, content: number[]): Fields | undefined {
  const wrapped = [2, ...numbers].reduceRight(
    (inner, number) => [...varint(number * 8 + 2), ...varint(inner.length), ...inner],
    content,
  );
  try {
    return keys.reduce(
      (holder, key) => firstOf(holder[key]) as Fields,
      decode(Uint8Array.from([...envelopeStart, ...wrapped])) as Fields,
    );
  } catch (error) {
    if (error instanceof DecodeError) return undefined;
    throw error;
  }
}

/** The fields of a message, in the order of their numbers. */
export function* fieldsAt(decode: Decode, place: Place): Generator<FoundField> {
  const empty = readAt(decode, place, [])!;
  const changeBy = (number: number, [wireType, value]: (typeof samples)[number]): [string, unknown] | undefined =>
    Object.entries(readAt(decode, place, [...varint(number * 8 + wireType), ...value]) ?? {}).find(
      ([key, part]) => JSON.stringify(part) !== JSON.stringify(empty[key]),
    );
  const [ownUnknownKey] = changeBy(highestNumber + 1, samples[0]!)!;
  for (let number = 1; number <= highestNumber; number++) {
    let change: [string, unknown] | undefined;
    const sample = samples.find((each) => (change = changeBy(number, each)));
    if (!change || change[0] === ownUnknownKey) continue;
    const [key, value] = [change[0], firstOf(change[1])];
    const numbers = [...place.numbers, number];
    if (key.startsWith("$unknown")) yield* fieldsAt(decode, { numbers, keys: place.keys });
    else {
      // Embedded JSON reads as null, or as the number in a later sample.
      const isOpen =
        isRecord(value) || (sample![0] === 2 && (value === null || (value === 1 && sample !== samples[2])));
      yield {
        numbers,
        keys: [...place.keys, key],
        form: isRecord(value) && "$unknown" in value ? "message" : isOpen ? "open" : "scalar",
      };
    }
  }
}
