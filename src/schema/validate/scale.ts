import { isRecord, type Fields } from "kubewire/runtime";
import type { ScalePaths } from "../../definitions/schema.js";
import type { Findings } from "../findings.js";

const isReplicaCount = (value: unknown): boolean =>
  Number.isInteger(value) && (value as number) >= 0 && (value as number) < 2 ** 31;

const keysByPath = new Map<string, string[]>();

/** The fields behind the `scale` subresource must fit a Scale, whatever the schema allows. */
export function checkScale(object: Fields, paths: ScalePaths, findings: Findings): void {
  function check(path: string | undefined, isValid: (value: unknown) => boolean, expected: string): void {
    if (!path) return;
    const keys = keysByPath.get(path) ?? keysByPath.set(path, path.replace(/^\./, "").split(".")).get(path)!;
    let value: unknown = object;
    for (const key of keys) {
      if (value === null) return;
      if (!isRecord(value))
        return findings.add("invalid", "must be inside objects, for the scale subresource", ...keys);
      if (!Object.hasOwn(value, key)) return;
      value = value[key];
    }
    if (!isValid(value)) findings.add("invalid", `must be ${expected}, for the scale subresource`, ...keys);
  }

  check(paths.specReplicasPath, isReplicaCount, "an integer from 0 to 2147483647");
  check(paths.statusReplicasPath, isReplicaCount, "an integer from 0 to 2147483647");
  check(paths.labelSelectorPath, (value) => typeof value === "string", "a string");
}
