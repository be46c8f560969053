// Reads some of a message's fields by a table, and jumps over the others. It takes only input as Go writes it.
import { clone } from "../clone.js";
import { readEnvelope } from "../envelope.js";
import { DecodeError } from "../errors.js";
import type { Fields } from "../records.js";
import { advance, bytes, enter, fail, leave, limit, plans, tag, valueEnd } from "./cursor.js";

export type ReadField = (expected: number, holder: object, key: string) => unknown;

export interface FieldPick {
  tag: number;
  key: string;
  read: ReadField;
  /** Whether JSON shows the field when it is zero. */
  showsZero: boolean;
  /** What JSON shows when the field is not there, if anything. */
  absent: unknown;
}

const giveUp = (): never => fail("left to a whole decode");

/** Moves on to the next field that is wanted. Short fields, which are most, are passed without moving the cursor. */
function skipUnwanted(isWanted: Uint8Array): void {
  while (tag && !isWanted[tag >> 3]) {
    const input = bytes;
    const end = limit;
    let next = valueEnd(tag & 7);
    while (next < end) {
      let at = next;
      let fieldTag = input[at++]!;
      if (fieldTag >= 128) fieldTag += (input[at++]! << 7) - 128;
      let value = input[at++]!;
      if (value >= 128) value += (input[at++]! << 7) - 128;
      if (fieldTag & 2) at += value;
      if (isWanted[fieldTag >> 3] !== 0 || fieldTag & 5 || value >= 1 << 14 || !(at <= end)) break;
      next = at;
    }
    advance(next);
  }
}

/** `picks` are in the order of their tags. If they are the whole message, a newer release's field is not passed over. */
export function picking(picks: FieldPick[], isWhole: boolean): (expected: number) => Fields {
  const isWanted = new Uint8Array(128);
  // No field has the number 0, so it must not be passed over.
  isWanted[0] = 1;
  for (const pick of picks) isWanted[pick.tag >> 3] = 1;
  return (expected) => {
    const object: Fields = {};
    enter(expected, "");
    if (!isWhole) skipUnwanted(isWanted);
    for (const pick of picks) {
      if (tag === pick.tag) {
        const value = pick.read(tag, object, pick.key);
        if (value || pick.showsZero) object[pick.key] = value;
        if (!isWhole) skipUnwanted(isWanted);
      } else if (pick.absent !== undefined) object[pick.key] = clone(pick.absent);
    }
    if (tag) giveUp();
    leave(isWhole ? object : undefined);
    return object;
  };
}

/** Gives undefined for input that is of another kind, in another order or damaged, which a whole decode must judge. */
export function pickFromEnvelope(
  input: Uint8Array,
  expected: { apiVersion: string; kind: string },
  read: (expected: number) => Fields,
): Fields | undefined {
  try {
    return readEnvelope(input, (apiVersion, kind) =>
      !plans && apiVersion === expected.apiVersion && kind === expected.kind ? read(18) : giveUp(),
    );
  } catch (error) {
    if (error instanceof DecodeError) return undefined;
    throw error;
  }
}
