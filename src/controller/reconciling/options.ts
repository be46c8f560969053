// Checks the options of `manager.controller`.
import { KubewireError } from "kubewire/runtime";
import { checkCount, checkKeys } from "../../core/input/options.js";
import { isQualifiedName } from "../../core/objects/names.js";
import { sourceOptionNames } from "../caches/informers.js";
import type { Watchable } from "../caches/types.js";
import type { ControllerOptions } from "./types.js";

const optionNames: (keyof ControllerOptions<Watchable>)[] = [
  "reconcile",
  "name",
  "owns",
  "watches",
  "filter",
  "finalizer",
  "onGone",
  ...sourceOptionNames,
  "prune",
  "setsStatus",
  "timeoutMs",
  "concurrency",
  "backoffMs",
  "warnAfterMs",
  "fieldManager",
];

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== "function") throw new KubewireError(`${name} must be a function`);
}

export function checkControllerOptions(options: ControllerOptions<Watchable>): void {
  checkKeys("a controller's options", options, optionNames);
  const { reconcile, finalizer, owns = [], watches = [], concurrency = 1, warnAfterMs = 1 } = options;
  checkFunction("reconcile", reconcile);
  for (const name of ["filter", "onGone", "backoffMs"] as const) {
    if (options[name] !== undefined) checkFunction(name, options[name]);
  }
  checkCount("concurrency", concurrency);
  checkCount("warnAfterMs", warnAfterMs);
  if (options.timeoutMs !== undefined) checkCount("timeoutMs", options.timeoutMs);
  if (options.prune && owns.length === 0) throw new KubewireError("prune needs the kinds of the children in owns");
  for (const entry of owns)
    if ("source" in Object(entry)) checkKeys("an entry of owns", entry, ["source", "filter", "optional"]);
  for (const watch of watches) {
    checkFunction("keys, in each of watches,", watch?.keys);
    checkKeys("an entry of watches", watch, ["source", "keys", "filter", "optional"]);
  }
  checkKeys("finalizer", finalizer, ["name", "cleanUp"]);
  if (finalizer === undefined) return;
  if (typeof finalizer.name !== "string" || !finalizer.name.includes("/") || !isQualifiedName(finalizer.name)) {
    throw new KubewireError(`finalizer.name must be like "example.com/dns", got ${JSON.stringify(finalizer.name)}`);
  }
  checkFunction("finalizer.cleanUp", finalizer.cleanUp);
}
