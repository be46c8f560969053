import {
  EncodeError,
  formatPath,
  fromExact,
  isRecord,
  KubewireError,
  mayBeInexact,
  throughArrays,
  toExact,
  type Key,
} from "kubewire/runtime";

export interface Located {
  /** Such as `spec.ports[0].name`; empty for the object itself. */
  path: string;
  /** The same path, step by step. */
  keys: Key[];
}

/** A value that changed. `undefined` stands for an absent one, which differs from `null` and from `[]`. */
export interface Difference extends Located {
  /** The value that was there. */
  before: unknown;
  /** The value that is there now. */
  after: unknown;
}

/** The JSON Pointer for a path, as a JSON Patch takes it. */
export const pointerTo = (path: Key[]): string =>
  path.map((key) => `/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");

/** The key that one step of a JSON Pointer stands for. */
export const keyOfPointerStep = (step: string): string => step.replaceAll("~1", "/").replaceAll("~0", "~");

/** A property of the holder itself, and never of its prototype. */
export const own = (holder: object, key: Key): unknown =>
  Object.hasOwn(holder, key) ? Reflect.get(holder, key) : undefined;

function sharedKeys(before: unknown, after: unknown): Key[] | undefined {
  if (isRecord(before) && isRecord(after)) return Object.keys({ ...before, ...after });
  if (Array.isArray(before) && Array.isArray(after)) return [...(before.length > after.length ? before : after).keys()];
  return undefined;
}

/** Takes values from `toExact`. */
export function differencesOf(before: unknown, after: unknown, keys: Key[] = []): Difference[] {
  if (before === after) return [];
  return (
    sharedKeys(before, after)?.flatMap((key) => differencesOf(own(before!, key), own(after!, key), [...keys, key])) ?? [
      { path: formatPath(keys), keys, before, after },
    ]
  );
}

/** A copy in which keys are sorted at every depth, so that equal values have equal JSON. */
export function withSortedKeys<T>(value: T): T {
  if (Array.isArray(value)) return value.map(withSortedKeys) as T;
  if (!isRecord(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, withSortedKeys(value[key])])) as T;
}

/** A copy of a value from `toExact`, with `change` applied to each scalar. */
export function mapScalars(value: unknown, change: (scalar: unknown, key: string) => unknown, key = ""): unknown {
  return throughArrays(value, (item) =>
    isRecord(item) ? mapValues(item, (child, name) => mapScalars(child, change, name)) : change(item, key),
  );
}

/**
 * Code that moves a large integer leaves its digits behind. This notes the sources' digits, and the returned function
 * gives them back to those numbers wherever they are in a result.
 */
export function rememberDigits(...sources: (object | undefined)[]): <T extends object>(result: T) => T {
  const known = new Map<unknown, Set<unknown>>();
  /** Each round number with its key. Such a number is exact as it is, even if another integer rounds to it. */
  const round = new Set<string>();
  function note(value: unknown, key: string): void {
    const isRound = Number.isInteger(value) && !Number.isSafeInteger(value);
    if (isRound) round.add(`${value} ${key}`);
    if (isRound || typeof value === "bigint")
      known.set(Number(value), (known.get(Number(value)) ?? new Set()).add(value));
  }
  if (mayBeInexact(sources)) toExact(sources, note);

  function restore(value: unknown, key: string): unknown {
    if (!known.has(value) || round.has(`${value} ${key}`)) return value;
    const [exact, rival] = known.get(value)!;
    if (rival) throw new KubewireError(`${key} may be ${exact} or ${rival}; copy it with getInt64 and setInt64`);
    return exact;
  }
  return (result) => (known.size > 0 ? (fromExact(mapScalars(toExact(result), restore)) as typeof result) : result);
}

/** Quotes inside strings are escaped, so this matches only a key, and only with base64 under it. */
const keptBytes =
  /[{,]"(\$unknown|\$raw)(?::\w+)?":\[?"(?=[^"])(?:[A-Za-z\d+/]{4})*(?:[A-Za-z\d+/]{2}[A-Za-z\d+/=]=)?"/;

/** Which of our keys in a built-in object's JSON holds what only protobuf can carry. A custom object's keys are the user's. */
export const needsProtobuf = (kind: object, json: string): string | undefined =>
  "toProtobuf" in kind && json.includes('"$') ? keptBytes.exec(json)?.[1] : undefined;

/** Gives JSON text back, unless the server would not get all of the object from it. */
export function refuseIfNeedsProtobuf(kind: object, json: string, reason: string): string {
  const key = needsProtobuf(kind, json);
  if (!key) return json;
  const [what, remedy] =
    key === "$raw"
      ? ["bytes that are not UTF-8", "write it with replace or update"]
      : ["fields from a newer server", 'read it with encoding: "json", or generate bindings for the server\'s release'];
  throw new EncodeError(
    `the object holds ${what} under "${key}", which only protobuf can carry, but ${reason}; ${remedy}`,
  );
}

export const mapValues = <T, U>(object: Record<string, T>, change: (value: T, key: string) => U): Record<string, U> =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

/** The groups come in the order of their keys. */
export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))!).push(item);
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1));
}

export const withoutUndefined = <T extends object>(object: T): T =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
