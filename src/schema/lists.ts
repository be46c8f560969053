import { clone } from "../runtime/clone.js";
import { exactDigits, takeExact } from "../runtime/exact.js";
import { isRecord } from "../runtime/objects.js";
import { withSortedKeys } from "./canonical.js";
import type { Findings } from "./findings.js";
import type { Schema } from "./types.js";

/** Equal for equal JSON values, and only for them. `digits` are those kept for large integers. */
function identify(value: unknown, digits: string[] | undefined): string {
  if (typeof value === "string") return `"${value}`;
  // The copy refuses a value that holds itself.
  if (typeof value === "object") return JSON.stringify(withSortedKeys(clone(value)));
  return takeExact(digits, value) ?? String(value);
}

function identifyByKeys(item: unknown, keys: string[]): string {
  const parts = keys.map((key) =>
    isRecord(item) && Object.hasOwn(item, key) ? identify(item[key], exactDigits(item, key)) : "undefined",
  );
  return parts.length === 1 ? parts[0]! : JSON.stringify(parts);
}

/** What must differ between the items of a list of type `set` or `map`. */
export function identities(items: unknown[], schema: Schema, digits?: string[]): string[] {
  const keys = schema["x-kubernetes-list-map-keys"];
  return items.map((item) => (keys ? identifyByKeys(item, keys) : identify(item, digits)));
}

export function checkUnique(items: unknown[], schema: Schema, digits: string[] | undefined, findings: Findings): void {
  const firstIndex = new Map<string, number>();
  identities(items, schema, digits?.slice()).forEach((identity, index) => {
    const first = firstIndex.get(identity);
    if (first === undefined) return void firstIndex.set(identity, index);
    const same = schema["x-kubernetes-list-map-keys"]?.join(" and ") ?? "value";
    findings.add("duplicate", `has the same ${same} as item ${first}`, index);
  });
}
