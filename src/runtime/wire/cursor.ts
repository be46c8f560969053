import { DecodeError, maxDepth, tooDeep, type DecodeErrorCode } from "../errors.js";
import type { Fields } from "../records.js";
import { decodeGoString, toBase64 } from "../text.js";

// Generated readers expect fields as Go writes them: once each, by ascending number. If the input has any other
// valid order, decoding starts again with a plan: each message is scanned first, and its fields are served in Go's order.

/**
 * One letter per field number: `v` varint, `d` double, `s` length-delimited, `m` message (repeats merge),
 * `r` repeated length-delimited, `p` repeated varint, `.` no such field.
 */
export type Shape = string;

const wireTypeOf = (letter: string): number => ("vp".includes(letter) ? 0 : letter === "d" ? 1 : 2);

/** The tags of the fields that a shape has, in order. */
export const tagsOf = (shape: Shape): number[] =>
  shape.split("").flatMap((letter, index) => (letter === "." ? [] : [(index + 1) * 8 + wireTypeOf(letter)]));

/** A field that a scan has found. `values` has the position of its value, or of each part of a message that was split. */
type PlannedField = [tag: number, order: number, start: number, values: number[]];

const noBytes = /* @__PURE__ */ new Uint8Array(0);
const noView = /* @__PURE__ */ (() => new DataView(noBytes.buffer))();

export let bytes: Uint8Array = noBytes;
export let view: DataView = noView;
/** The tag of the field whose value is next, or 0 at the end of the message. */
export let tag = 0;
export let position = 0;
/** The upper half of the last varint. */
export let high = 0;
let fieldStart = 0;
export let limit = 0;
let depth = 0;
/** Per open message: its parent's limit, and its own highest known field number. */
const frames = /* @__PURE__ */ new Int32Array(1024);
/** Per open message, the fields still to be read, last first. */
export let plans: PlannedField[][] | undefined;

/** The strings that were read with a U+FFFD in them, until the message that holds them is closed. */
let replacedStrings: [depth: number, raw: string, isInvalid: boolean][] = [];

/** Thrown to start the decoding again with a plan. */
const outOfOrder = {};

/** How many bytes at the start of `bytes` are not the caller's, and so do not count in an error's offset. */
let addedBytes = 0;

/** Throws a `DecodeError` at the field that is being read. */
export function fail(reason: string, code?: DecodeErrorCode): never {
  throw new DecodeError(reason, Math.max(0, fieldStart - addedBytes), code);
}

/** Returns the lower half, signed. */
export function varint(): number {
  let low = (high = 0);
  for (let shift = 0; shift < 70; shift += 7) {
    if (position >= limit) fail("truncated input", "truncated");
    const byte = bytes[position++]!;
    if (shift < 32) low |= (byte & 127) << shift;
    if (shift > 25) high |= shift < 32 ? (byte & 127) >> 4 : (byte & 127) << (shift - 32);
    if (byte < 128) return low;
  }
  return fail("varint longer than ten bytes");
}

/** A tag or a length, which nearly always takes one or two bytes; negative past 31 bits. The caller checks the limit. */
function unsigned(): number {
  const first = bytes[position]!;
  if (first < 128) {
    position++;
    return first;
  }
  const second = bytes[position + 1]!;
  if (second < 128) {
    position += 2;
    return first - 128 + (second << 7);
  }
  const value = varint();
  return high ? -1 : value;
}

/** Reads a length, and returns where the value, which now starts at `position`, ends. */
export function span(): number {
  const length = unsigned();
  if (length < 0 || length > limit - position) fail("truncated input: a length runs past the end", "truncated");
  return position + length;
}

function readTag(): number {
  const value = unsigned();
  return value < 8 || position > limit ? fail("invalid field number") : value;
}

/** Moves to the field that starts at `next`. */
export function advance(next: number): void {
  if (plans) return advanceByPlan();
  fieldStart = position = next;
  tag = next < limit ? readTag() : 0;
}

/** Returns where the value at `position` ends. */
export function valueEnd(wireType: number): number {
  if (wireType === 2) return span();
  if (wireType === 0) varint();
  else if (wireType === 1 || wireType === 5) position += wireType === 1 ? 8 : 4;
  else fail(`invalid wire type ${wireType}`);
  return position > limit ? fail("truncated input", "truncated") : position;
}

/**
 * Moves past the fields that a selection leaves out, without looking inside them. `isWanted` has 1 or 0 at each field
 * number, and `wantsOthers` decides for the numbers past its end.
 */
export function skipFields(isWanted: Uint8Array, wantsOthers: boolean): void {
  while (tag && !(tag >> 3 < isWanted.length ? isWanted[tag >> 3] : wantsOthers)) {
    const end = valueEnd(tag & 7);
    advance(plans ? end : pastShortFields(end, isWanted));
  }
}

/**
 * Most of a selection's time goes into skipping, so this loop keeps its place in a local variable. It passes unwanted
 * varints and length-delimited fields whose tag and length have at most two bytes, and stops before anything else.
 */
function pastShortFields(start: number, isWanted: Uint8Array): number {
  const input = bytes;
  const end = limit;
  while (start < end) {
    let at = start;
    let fieldTag = input[at++]!;
    if (fieldTag >= 128) fieldTag += (input[at++]! << 7) - 128;
    let value = input[at++]!;
    if (value >= 128) value += (input[at++]! << 7) - 128;
    const wireType = fieldTag & 7;
    if (wireType === 2) at += value;
    else if (wireType !== 0) break;
    if (fieldTag < 8 || fieldTag >= 1 << 14 || value >= 1 << 14 || !(at <= end) || isWanted[fieldTag >> 3] !== 0) break;
    start = at;
  }
  return start;
}

function advanceByPlan(): void {
  const plan = plans![depth]!;
  plan.pop();
  const field = plan.at(-1);
  tag = field?.[0] ?? 0;
  if (field) {
    fieldStart = field[2];
    position = field[3][0]!;
  }
}

/** Scans the parts of a message, each given by where its length is; or, without parts, the rest of the input. */
function plan(shape: Shape, parts?: number[]): void {
  const fields: PlannedField[] = [];
  const singles: PlannedField[] = [];
  const inputEnd = limit;
  for (const part of parts ?? [position]) {
    position = part;
    if (parts) limit = span();
    while (position < limit) {
      const start = (fieldStart = position);
      const fieldTag = readTag();
      const number = fieldTag >> 3;
      const wireType = fieldTag & 7;
      const form = shape[number - 1] ?? ".";
      const add = (asTag: number, order: number): PlannedField =>
        (fields[fields.length] = [asTag, order, start, [position]]);
      if (form === ".") add(fieldTag, 2 ** 29);
      else if (form === "p" && wireType === 2) {
        const messageEnd = limit;
        for (limit = span(); position < limit; varint()) add(fieldTag - 2, number);
        limit = messageEnd;
        continue;
      } else if (wireType !== wireTypeOf(form)) {
        fail(`wrong wire type ${wireType} for field ${number}`);
      } else if ("rp".includes(form)) add(fieldTag, number);
      else if (!singles[number]) singles[number] = add(fieldTag, number);
      else if (form === "m") singles[number][3].push(position);
      else singles[number][3] = [position];
      position = valueEnd(wireType);
    }
    limit = inputEnd;
  }
  plans![depth] = fields.sort((a, b) => a[1] - b[1]).reverse();
  repeatField(depth);
  advanceByPlan();
}

/** Makes the next advance at a depth stay on the current field. */
function repeatField(at: number): void {
  plans![at]!.length++;
}

/** Opens the message under the tag `expected`. If another field is next, opens an empty one, as Go's zero. */
export function enter(expected: number, shape: Shape): void {
  if (++depth > maxDepth) fail(tooDeep);
  frames[depth * 2] = limit;
  frames[depth * 2 + 1] = shape.length;
  if (plans) {
    if (tag !== expected) repeatField(depth - 1);
    plan(shape, tag === expected ? plans[depth - 1]!.at(-1)![3] : []);
  } else if (tag === expected) {
    limit = span();
    advance(position);
  } else {
    limit = fieldStart;
    tag = 0;
  }
}

/** The fields that the decoder did not read, as base64. They come from a newer release. */
function unknownFields(): string {
  const kept: number[] = [];
  while (tag) {
    if (!plans && tag >> 3 <= frames[depth * 2 + 1]!) throw outOfOrder;
    const end = valueEnd(tag & 7);
    for (let at = fieldStart; at < end; at++) kept.push(bytes[at]!);
    advance(end);
  }
  return toBase64(new Uint8Array(kept), 0, kept.length);
}

/** A string reads as JSON shows it, so its object keeps the bytes under `$raw` if they are not UTF-8. */
export function readWithReplacements(raw: Uint8Array): string {
  const text = decodeGoString(raw);
  // Each bad byte has grown to three.
  replacedStrings.push([depth, toBase64(raw, 0, raw.length), new TextEncoder().encode(text).length > raw.length]);
  return text;
}

function keepOriginalStrings(object: { $raw?: string[] } | undefined): void {
  let first = replacedStrings.length;
  // A map entry has no object to hold `$raw`, so its invalid strings are recorded on the enclosing message.
  while (replacedStrings[first - 1]?.[0] === depth) replacedStrings[--first]![0]--;
  const own = object ? replacedStrings.splice(first) : [];
  if (own.some((each) => each[2])) object!.$raw = [...(object!.$raw ?? []), ...own.map((each) => each[1])];
}

/** Closes a message, and keeps its unknown fields in the object that it was read into. */
export function leave<T>(object?: T, unknownKey = "$unknown"): T {
  if (tag) ((object ?? {}) as Fields)[unknownKey] = unknownFields();
  if (replacedStrings.length > 0) keepOriginalStrings(object as object);
  const end = limit;
  limit = frames[depth-- * 2]!;
  advance(end);
  return object as T;
}

/** Checks that the outermost message has been read to its end. */
export function finish(): void {
  if (tag) unknownFields();
}

/**
 * Runs `read` over the message that fills `input` after its first four bytes: the magic, or a frame's length. `added`
 * is the number of bytes that were put before the caller's input.
 */
export function decode<T>(input: Uint8Array, shape: Shape, read: () => T, added = 0, byPlan = false): T {
  addedBytes = added;
  bytes = input;
  view = new DataView(input.buffer, input.byteOffset, input.length);
  limit = input.length;
  position = 4;
  if (replacedStrings.length > 0) replacedStrings = [];
  depth = 0;
  frames[1] = shape.length;
  try {
    if (byPlan) {
      plans = [];
      plan(shape);
    } else advance(4);
    return read();
  } catch (error) {
    if (error !== outOfOrder) throw error;
    return decode(input, shape, read, added, true);
  } finally {
    bytes = noBytes;
    view = noView;
    plans = undefined;
  }
}
