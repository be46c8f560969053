import { exactJson, isRecord, toExact } from "kubewire/runtime";
import { withSortedKeys } from "../../core/objects/values.js";
import type { Schema } from "../../definitions/schema.js";
import type { Findings } from "../findings.js";

/** Equal for equal JSON values, and only for them. */
export function identify(value: unknown): string {
  if (typeof value === "string") return `"${value}`;
  return typeof value === "object" ? exactJson(withSortedKeys(toExact(value))) : String(value);
}

function identifyByKeys(item: unknown, keys: string[]): string {
  const parts = keys.map((key) => identify(isRecord(item) && Object.hasOwn(item, key) ? item[key] : undefined));
  return parts.length === 1 ? parts[0]! : JSON.stringify(parts);
}

/** What must differ between the items of a list of type `set` or `map`. */
export function identities(items: unknown[], schema: Schema): string[] {
  const keys = schema["x-kubernetes-list-map-keys"];
  return items.map((item) => (keys ? identifyByKeys(item, keys) : identify(item)));
}

export function checkUnique(
  items: unknown[],
  schema: Schema,
  findings: Findings,
  report: "add" | "warn" = "add",
): void {
  const firstIndex = new Map<string, number>();
  identities(items, schema).forEach((identity, index) => {
    const first = firstIndex.get(identity);
    if (first === undefined) return void firstIndex.set(identity, index);
    const same = schema["x-kubernetes-list-map-keys"]?.join(" and ") ?? "value";
    findings[report]("duplicate", `has the same ${same} as item ${first}`, index);
  });
}
