// The digits of an integer past 2^53 are kept beside it, so a handler that moves the number leaves them behind.
import { clone } from "../runtime/clone.js";
import { KubewireError } from "../runtime/errors.js";
import { exactDigits, keepExact, takeExact } from "../runtime/exact.js";
import type { Fields } from "../runtime/objects.js";

type Visit = (holder: object, key: string, numbers: number[]) => void;

function forEachLargeInteger(holder: object, visit: Visit): void {
  for (const key of Object.keys(holder)) {
    if (key === "fieldsV1") continue;
    const value = (holder as Fields)[key];
    const numbers: number[] = [];
    for (const item of Array.isArray(value) ? value.flat(Infinity) : [value]) {
      if (typeof item === "object" && item) forEachLargeInteger(item, visit);
      else if (Number.isInteger(item) && !Number.isSafeInteger(item)) numbers.push(item);
    }
    if (numbers.length > 0) visit(holder, key, numbers);
  }
}

/** Notes the sources' large integers. The returned function gives them their digits back wherever they are in a result. */
export function rememberDigits(...sources: (object | undefined)[]): <T extends object>(result: T) => T {
  const known = new Map<number, Set<string>>();
  forEachLargeInteger({ sources }, (holder, key) => {
    for (const digits of exactDigits(holder, key) ?? []) {
      known.set(Number(digits), (known.get(Number(digits)) ?? new Set<string>()).add(digits));
    }
  });

  const restore: Visit = (holder, key, numbers) => {
    const kept = exactDigits(holder, key);
    for (const number of numbers) {
      const [digits, rival] = (!takeExact(kept, number) && known.get(number)) || [];
      if (rival) throw new KubewireError(`${key} may be ${digits} or ${rival}; copy it with getInt64 and setInt64`);
      if (digits) keepExact(holder, key, digits);
    }
  };

  return (result) => {
    if (known.size === 0) return result;
    const copy = clone(result);
    forEachLargeInteger(copy, restore);
    return copy;
  };
}
