// Which number a field has is known only to the generated decoder: a table of it would go into every program's bundle.
// So the decoder is asked. It is given a message with one field set, and the key that changes is that field's name.
import { DecodeError, isRecord, type Fields } from "kubewire/runtime";
import { refuseField, type Tree } from "./tree.js";

export type Decode = (bytes: Uint8Array) => object;

/** Where a message lies in an object: by field numbers, and by JSON names. An inlined struct has no name. */
export interface Place {
  numbers: number[];
  keys: string[];
}

interface FoundField extends Place {
  /** `open` is a map or embedded JSON, which may have any key. */
  form: "message" | "open" | "scalar";
}

/** A field that a selection names. */
export interface Choice extends FoundField {
  part: Tree | boolean;
  /** For a message of which only some fields are taken. */
  inside: Choices | undefined;
}

export interface Choices {
  place: Place;
  /** In the order of their numbers. */
  fields: Choice[];
  keepsRest: boolean;
}

export type Sample = [wireType: number, value: number[]];

/** Upstream's highest is 44. */
const highestNumber = 127;

/** One of these is not zero for any field, as a wire type and a value. The first also shows a message, as `$unknown`. */
const samples: Sample[] = [
  [2, [4, 0xc2, 0xa0, 1, 0]],
  [0, [1]],
  [2, [2, 8, 1]],
  [2, [3, 10, 1, 0x31]],
  [1, [0, 0, 0, 0, 0, 0, 0xf0, 0x3f]],
];

const varint = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >> 7)]);

const typeKeys: string[] = ["apiVersion", "kind"];

const envelopeStart = [0x6b, 0x38, 0x73, 0];

const firstOf = (value: unknown): unknown => (Array.isArray(value) ? value[0] : value);

/** What the message at a place reads as, if it is empty or has one field. */
export function readAt(decode: Decode, { numbers, keys }: Place, field?: [number, Sample]): Fields | undefined {
  const content = field ? [...varint(field[0] * 8 + field[1][0]), ...field[1][1]] : [];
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
  const empty = readAt(decode, place)!;
  const changeBy = (number: number, sample: Sample): [string, unknown] | undefined =>
    Object.entries(readAt(decode, place, [number, sample]) ?? {}).find(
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

/** Finds the fields that a tree names, and refuses one that the message at `place` does not have. */
export function choicesOf(decode: Decode, tree: Tree, place: Place = { numbers: [], keys: [] }): Choices {
  const fields: Choice[] = [];
  const wanted = new Map(tree.fields);
  // The envelope has these.
  if (place.numbers.length === 0) for (const key of typeKeys) wanted.delete(key);
  for (const found of wanted.size > 0 ? fieldsAt(decode, place) : []) {
    const part = wanted.get(found.keys.at(-1)!);
    if (part === undefined) continue;
    if (typeof part === "object" && found.form === "scalar") refuseField(found.keys, "it has no fields; write true");
    const inside = typeof part === "object" && found.form === "message" ? choicesOf(decode, part, found) : undefined;
    fields.push({ ...found, part, inside });
    wanted.delete(found.keys.at(-1)!);
    if (wanted.size === 0) break;
  }
  // A kind inside another has a type in JSON only.
  for (const key of wanted.keys())
    if (!typeKeys.includes(key)) refuseField([...place.keys, key], "there is no such field");
  return { place, fields, keepsRest: tree.keepsRest };
}
