import { EncodeError, type Key } from "./errors.js";
import { isRecord, type Fields } from "./records.js";

/**
 * Runs `visit`, and gives the EncodeError that it may throw a path. Encoders keep no path, for speed. They throw
 * right after reading the value at fault, so a second run over proxies finds it: the last key to be read anew.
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
      const unread = new Set<unknown>(Object.keys(value));
      return new Proxy((isList ? [...value] : { ...value }) as Fields, {
        get(target, key: string) {
          const child = target[key];
          if (!unread.delete(key) || child === undefined || key === "$exact") return child;
          last = [...path, isList ? +key : key];
          return traced(child, last);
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
