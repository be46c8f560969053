// Maps of numbers, booleans and embedded JSON. Kubernetes has none, but other APIs do.
import { exactDigits, fromExact, isBigint, keepExact, throughArrays, toExact, withDigits } from "../exact.js";
import type { Fields } from "../records.js";
import { enter, leave, tag } from "./cursor.js";
import { readString, type ReadExact } from "./read.js";
import { rawList, writeMap, type Write } from "./write.js";

/**
 * Reads the run of map entries under the current tag, whose values have the tag `valueTag`. The digits of a large
 * integer go into the map, as when it is read from JSON. The original bytes of embedded JSON go into `holder`, the
 * message whose field `key` is the map.
 */
export function readValueMap<T>(read: ReadExact<T>, valueTag: 16 | 18, holder: object, key: string): Record<string, T> {
  const [expected, rawKey] = [tag, `$raw:${key}`];
  const entries: [string, unknown][] = [];
  while (tag === expected) {
    enter(expected, valueTag === 16 ? "sv" : "ss");
    const name = readString(10);
    const kept: Fields = {};
    entries.push([name, toExact(withDigits(read(valueTag, kept, key), exactDigits(kept, key)))]);
    for (const raw of rawList(kept[rawKey])) ((holder as Record<string, string[]>)[rawKey] ??= []).push(raw);
    leave();
  }
  return fromExact(Object.fromEntries(entries)) as Record<string, T>;
}

/** Writes what `readValueMap` reads. `nullable` is for values that JSON can show as `null`. */
export function writeValueMap(field: number, value: unknown, write: Write, nullable?: boolean): number {
  // `writeMap` hands over a large integer as a bigint, and a writer takes it as a number and its digits.
  const writeValue: Write = (number, item) => {
    const kept = {};
    const rounded = throughArrays(item, (each) => (isBigint(each) ? keepExact(kept, "value", `${each}`) : each));
    return write(number, rounded, exactDigits(kept, "value"));
  };
  return writeMap(field, value, writeValue, nullable);
}
