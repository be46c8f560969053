import { EncodeError, type Key } from "./errors.js";
import { isOurKey, isRecord, type Fields } from "./records.js";

/**
 * Runs `visit`, and gives the EncodeError that it may throw a path. Encoders keep no path, for speed. They throw
 * right after reading the value at fault, so a second run over proxies finds it: the last key to be read.
 */
export function withErrorPath<T>(root: unknown, visit: (value: unknown) => T): T {
  try {
    return visit(root);
  } catch (error) {
    if (!(error instanceof EncodeError)) throw error;
    let last: Key[] = [];
    const traced = (value: unknown, path: Key[]): unknown => {
      const isList = Array.isArray(value);
      if (!isList && !isRecord(value)) return value;
      const copy = Object.setPrototypeOf(isList ? [...value] : { ...value }, Object.getPrototypeOf(value)) as Fields;
      const read = new Set<string>();
      return new Proxy(copy, {
        get(_, key: string) {
          const child = copy[key];
          if (!Object.hasOwn(copy, key) || (isList ? key === "length" : child === undefined || isOurKey(key)))
            return child;
          const keys = [...path, isList ? +key : key];
          // An unknown key is the one that only the final count reads.
          if (error.code !== "unknown-field" || !read.has(key)) last = keys;
          read.add(key);
          return traced(child, keys);
        },
      });
    };
    try {
      visit(traced(root, []));
    } catch {
      // The same fault again, now with `last` set.
    }
    throw new EncodeError(error.message, error.code, last);
  }
}
