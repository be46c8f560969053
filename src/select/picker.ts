// Most selections end in text, numbers, times, maps and small messages. Those are read straight from the input, in one pass.
import {
  picking,
  readBoolean,
  readInt32,
  readInt64,
  readIntOrString,
  readList,
  readMap,
  readQuantity,
  readString,
  readTime,
  type Fields,
  type FieldPick,
  type ReadField,
} from "kubewire/runtime";
import { fieldsAt, readAt, type Choice, type Choices, type Decode, type Place, type Sample } from "./field-numbers.js";
import { projectionOf } from "./tree.js";

const [letterA, digitOne] = [0x61, 0x31];
const delimited = (...content: number[]): Sample => [2, [content.length, ...content]];
const twoToThe32PlusOne: Sample = [0, [0x81, 0x80, 0x80, 0x80, 0x10]];

/** A field has the reader whose sample it reads as this JSON. */
const readers: [read: ReadField, sample: Sample, json: string][] = [
  [readString, delimited(letterA), '"a"'],
  [readBoolean, twoToThe32PlusOne, "true"],
  [readInt32, twoToThe32PlusOne, "1"],
  [readInt64, twoToThe32PlusOne, "4294967297"],
  [readTime, delimited(8, 1), '"1970-01-01T00:00:01Z"'],
  [readQuantity, delimited(10, 1, digitOne), '"1"'],
  [readIntOrString, delimited(8, 1, 26, 1, letterA), '"a"'],
  [() => readList(readString), delimited(letterA), '["a"]'],
  [() => readMap(readString), delimited(10, 1, letterA, 18, 1, letterA), '{"a":"a"}'],
  [() => readMap(readQuantity), delimited(10, 1, letterA, 18, 3, 10, 1, digitOne), '{"a":"1"}'],
];

/** A whole message of more levels than this is quicker with the generated decoder. */
const deepestWhole = 2;

type ReadMessage = (expected: number) => Fields;

function pickOf(decode: Decode, place: Place, choice: Choice, wholeDepth: number): FieldPick | undefined {
  const { numbers, keys, form, part, inside } = choice;
  const [number, key] = [numbers.at(-1)!, keys.at(-1)!];
  const isInlined = numbers.length > place.numbers.length + 1;
  if (isInlined) return undefined;
  const valueWith = (sample?: Sample): unknown => readAt(decode, place, sample && [number, sample])?.[key];
  const project = typeof part === "object" ? projectionOf(part) : undefined;
  const pick = (wireType: number, read: ReadField): FieldPick => ({
    tag: number * 8 + wireType,
    key,
    read,
    showsZero: valueWith([wireType, [0]]) !== undefined,
    absent: project ? project(valueWith()) : valueWith(),
  });
  if (form === "message") {
    const read = inside ? pickerOf(decode, inside) : wholePickerOf(decode, choice, wholeDepth + 1);
    return read && pick(2, Array.isArray(valueWith(delimited())) ? () => readList(read) : read);
  }
  const [read, sample] = readers.find(([, each, json]) => JSON.stringify(valueWith(each)) === json) ?? [];
  return read && pick(sample![0], project ? (...args) => project(read(...args)) : read);
}

function wholePickerOf(decode: Decode, place: Place, depth: number): ReadMessage | undefined {
  if (depth > deepestWhole) return undefined;
  const picks: FieldPick[] = [];
  for (const field of fieldsAt(decode, place)) {
    const pick = pickOf(decode, place, { ...field, part: true, inside: undefined }, depth);
    if (!pick) return undefined;
    picks.push(pick);
  }
  return picking(picks, true);
}

/** A reader of the chosen fields; undefined if one of them needs the kind's own decoder. */
export function pickerOf(decode: Decode, { place, fields, keepsRest }: Choices): ReadMessage | undefined {
  if (keepsRest) return undefined;
  const picks = fields.map((choice) => pickOf(decode, place, choice, 0));
  return picks.every((pick) => pick !== undefined) ? picking(picks, false) : undefined;
}
