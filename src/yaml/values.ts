import { fromExact, isRecord, setOwn, type Fields, type Key } from "kubewire/runtime";
import type { InputErrorCode } from "../core/input/errors.js";
import { maxNesting, nestedTooDeep, tooManyAliases } from "./limits.js";
import { badKey, mergeKey } from "./parse.js";

/** What is left of the limits on what one input's aliases may stand for. */
export interface Allowance {
  values: number;
  text: number;
}

/**
 * Turns what the parser gave into JSON's data: copies what aliases share, and carries out merges. `fail` gets the path to the fault.
 */
export function expand(
  root: unknown,
  left: Allowance,
  fail: (code: InputErrorCode, keys: Key[], reason: string) => never,
): unknown {
  const keys: Key[] = [];
  let isInexact = false;

  function below(key: Key, value: unknown): unknown {
    keys.push(key);
    const result = visit(value);
    keys.pop();
    return result;
  }

  /** As in kubectl, a merge overrides the keys above it, and the first of several merged mappings wins. */
  function merge(object: Fields, key: string, merged: unknown): void {
    for (const other of Array.isArray(merged) ? merged.toReversed() : [merged]) {
      if (!isRecord(other)) fail("syntax", [...keys, key], "a merge key needs a mapping or a list of mappings");
      for (const name of Object.keys(other)) setOwn(object, name, other[name]);
    }
  }

  function visit(value: unknown): unknown {
    if (--left.values < 0) fail("limit", keys, tooManyAliases);
    if (typeof value === "string") {
      if ((left.text -= value.length) < 0) fail("limit", keys, tooManyAliases);
      return value.startsWith(mergeKey) ? "<<" : value;
    }
    if (typeof value === "number" && !Number.isFinite(value)) fail("syntax", keys, "JSON has no such number");
    isInexact ||= typeof value === "bigint";
    if (typeof value !== "object" || value === null) return value;
    if (keys.length >= maxNesting) fail("limit", keys, nestedTooDeep);
    if (Array.isArray(value)) return value.map((item, index) => below(index, item));
    const object: Fields = {};
    for (const key of Object.keys(value)) {
      // That is the parser's name for a mapping that is used as a key, as in `{{ .Values.name }}`.
      if (key === "[object Object]") fail("syntax", [...keys, key], badKey);
      if ((left.text -= key.length) < 0) fail("limit", keys, tooManyAliases);
      isInexact ||= key[0] === "$";
      const child = below(key, (value as Fields)[key]);
      if (key.startsWith(mergeKey)) merge(object, key, child);
      else setOwn(object, key, child);
    }
    return object;
  }

  const value = visit(root);
  return isInexact ? fromExact(value, true) : value;
}
