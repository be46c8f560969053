// Finds where the items of a JSON list end, while the list is still arriving. It only counts brackets: `JSON.parse`
// reads every byte afterwards, and reports whatever is wrong.
import { concatenate } from "kubewire/runtime";

const quote = 0x22;
const comma = 0x2c;
const backslash = 0x5c;
const openBracket = 0x5b;
const closeBracket = 0x5d;
const openBrace = 0x7b;
const closeBrace = 0x7d;

/** What stands before the items is repeated in every batch, so a list that has more there is not split. */
const maxHeadBytes = 8192;

/** A custom kind's list has its `kind` and `metadata` after the items. Without either, a batch would be refused. */
const batchEnd = /* @__PURE__ */ new TextEncoder().encode('],"metadata":{}}');

/** The position of the quote that ends the string which opens at `start`; past the end if the string is cut off. */
function stringEnd(bytes: Uint8Array, start: number): number {
  let at = start + 1;
  while (at < bytes.length && bytes[at] !== quote) at += bytes[at] === backslash ? 2 : 1;
  return at;
}

/** The length of the list's head, such as `{"kind":"PodList","items":[`. Undefined if its first array is not `items`. */
function headLength(bytes: Uint8Array): number | undefined {
  for (let at = 0, depth = 0; at < Math.min(bytes.length, maxHeadBytes); at++) {
    const byte = bytes[at];
    if (byte === quote) at = stringEnd(bytes, at);
    else if (byte === openBrace) depth++;
    else if (byte === closeBrace) depth--;
    else if (byte === openBracket && depth <= 1)
      return /[{,]\s*"items"\s*:\s*$/.test(new TextDecoder().decode(bytes.subarray(0, at))) ? at + 1 : undefined;
  }
  return undefined;
}

/** The position of the last comma that has an item on both sides, in the array whose items begin at `start`. */
function lastItemComma(bytes: Uint8Array, start: number): number | undefined {
  let found: number | undefined;
  let lastComma: number | undefined;
  let hasItem = false;
  for (let at = start, depth = 0; at < bytes.length && depth >= 0; at++) {
    const byte = bytes[at];
    if (byte === quote) at = stringEnd(bytes, at);
    else if (byte === closeBrace || byte === closeBracket) depth--;
    else if (byte === openBrace || byte === openBracket) {
      if (depth++ === 0) [found, hasItem] = [lastComma, true];
    } else if (byte === comma && depth === 0 && hasItem) lastComma = at;
  }
  return found;
}

/** Splits the start of a list into a whole list of the items that are complete, and the start of a list of the rest. */
export function splitJsonList(bytes: Uint8Array): { batch: Uint8Array; rest: Uint8Array[] } | undefined {
  const head = headLength(bytes);
  const cut = head && lastItemComma(bytes, head);
  if (!cut) return undefined;
  return {
    batch: concatenate([bytes.subarray(0, cut), batchEnd]),
    rest: [bytes.subarray(0, head), bytes.subarray(cut + 1)],
  };
}
