// An integer past 2^53 shows as the nearest number, and the object that holds it keeps its digits in a record:
// `{ id: 9007199254740992, $exact: { id: ["9007199254740993"] } }`. If the user's data has that key, the record goes
// under `$exact$`, and so on. Code outside the runtime never sees it: that walks with `exactEntries` or `toExact`,
// which give such integers as bigints, and builds with `fromExact`.
import { EncodeError, maxDepth, tooDeep } from "./errors.js";
import { isRecord, setOwn, type Fields } from "./records.js";

/** Per key, the digits in order of appearance, since the key may hold an array. */
type Digits = Record<string, string[]>;

interface Holder {
  $exact?: Digits;
}

/** Whether a value is a number of 2^53 or more in size, where a number cannot hold every integer. */
export const isLarge = (value: unknown): value is number => typeof value === "number" && Math.abs(value) >= 2 ** 53;

/**
 * Whether a number is likely a 64-bit integer that has lost its last digits. A round number is not, such as `1e16` or
 * a time in milliseconds times a million: rounding seldom ends in so many zeros.
 */
export const looksRounded = (value: unknown): value is number =>
  isLarge(value) && Math.abs(value) <= 2 ** 64 && Number(value.toPrecision(13)) !== value;

/** For a number that was read as a float. If it looks rounded, gives it the digits that it prints with, to be written with. */
export const withPrintedDigits = (value: number): number | bigint => (looksRounded(value) ? BigInt(`${value}`) : value);

/** A schema's bounds are the only doubles in Kubernetes' types, so they have no exact digits to keep. */
export const isBound = (key: string): boolean => /^(m(ax|in)imum|multipleOf)$/.test(key);

/** A type guard for `filter` and the like. */
export const isBigint = (value: unknown): value is bigint => typeof value === "bigint";

/** Records a large integer's digits, and gives the nearest number. `holder` must have no keys of the user's. */
export function keepExact(holder: object, key: string, digits: string): number {
  const record = ((holder as Holder).$exact ??= {});
  if (Object.hasOwn(record, key)) record[key]!.push(digits);
  else setOwn(record, key, [digits]);
  return Number(digits);
}

const isDigitList = (list: unknown): list is string[] =>
  Array.isArray(list) && list.every((text) => typeof text === "string" && /^-?\d{16,}$/.test(text)) && list.length > 0;

/** The digits that a protobuf message has recorded for one of its fields. */
export function exactDigits(holder: object, key: string): string[] | undefined {
  return (holder as Holder).$exact?.[key];
}

/** Of the keys `$exact`, `$exact$` and so on, the longest that the object has. */
const lastKeyOf = (holder: object): string | undefined =>
  Object.keys(holder)
    .filter((key) => /^\$exact\$*$/.test(key))
    .sort()
    .pop();

function recordKeyOf(holder: Fields): string | undefined {
  const key = lastKeyOf(holder);
  const lists = key && isRecord(holder[key]) && Object.values(holder[key]);
  // An empty record only says that the key before it is the user's.
  return lists && (lists.length > 0 || key.slice(0, -1) in holder) && lists.every(isDigitList) ? key : undefined;
}

/** False where `exactEntries` would give just what `Object.entries` does. */
export const mayKeepDigits = (holder: object): boolean => "$exact" in holder;

/** Applies `change` to a value, or to everything in an array, at any depth. */
export const throughArrays = (value: unknown, change: (value: unknown) => unknown): unknown =>
  Array.isArray(value) ? value.map((item) => throughArrays(item, change)) : change(value);

/** Finds the original text of values that lost something when they were read. */
export interface Originals {
  /** The next original that reads as this value, if there is one. */
  take(value: unknown): string | undefined;
  /** Throws if values that read alike were added or removed, since only their order tells which original is whose. */
  finish(): void;
}

/** `read` gives the value that an original is shown as. Several originals can give the same value. */
export function originalsOf(kept: string[], read: (original: string) => unknown): Originals {
  const groups = new Map<unknown, [originals: string[], taken: number]>();
  for (const original of kept) {
    const value = read(original);
    (groups.get(value) ?? groups.set(value, [[], 0]).get(value)!)[0].push(original);
  }
  function take(value: unknown): string | undefined {
    const group = groups.get(value);
    return group?.[0][group[1]++ % group[0].length];
  }
  function finish(): void {
    for (const [originals, taken] of groups.values()) {
      if (taken && taken !== originals.length && new Set(originals).size > 1) {
        throw new EncodeError("cannot tell which of several values that read alike was changed");
      }
    }
  }
  return { take, finish };
}

/** The value with a bigint for each number that has not been changed since its digits were kept. */
export function withDigits(value: unknown, kept: string[] | undefined): unknown {
  if (!isDigitList(kept)) return value;
  // Objects that an earlier release saved can list a number's rounded digits after its real ones.
  const { take, finish } = originalsOf(
    Array.isArray(value) ? kept : kept.filter((text, at) => !at || `${+text}` !== text),
    Number,
  );
  const exact = throughArrays(value, (item) => BigInt(take(item) ?? 0) || item);
  finish();
  return exact;
}

/** An object's fields without our record, and with each large integer, in an array too, as a bigint. */
export function exactEntries(
  holder: object,
  change = (value: unknown, _key: string): unknown => value,
): [string, unknown][] {
  const recordKey = recordKeyOf(holder as Fields);
  const record = recordKey ? ((holder as Fields)[recordKey] as Digits) : {};
  return Object.keys(holder)
    .filter((key) => key !== recordKey)
    .map((key) => [key, change(withDigits((holder as Fields)[key], record[key]), key)]);
}

/** One field of `exactEntries`. */
export const exactValue = (holder: object, key: string): unknown => new Map(exactEntries(holder)).get(key);

/** A deep copy in which every object holds its `exactEntries`. `look` is shown each scalar and its key. */
export function toExact(
  value: unknown,
  look?: (scalar: unknown, key: string) => unknown,
  key = "",
  depth = 1,
): unknown {
  if (depth > maxDepth && typeof value === "object") throw new EncodeError(tooDeep);
  const below = (child: unknown, name: string): unknown => toExact(child, look, name, depth + 1);
  if (Array.isArray(value)) return value.map((item) => below(item, key));
  if (isRecord(value) && typeof value["toJSON"] !== "function") return Object.fromEntries(exactEntries(value, below));
  look?.(value, key);
  return value;
}

/**
 * Restores the large integers of an object that was saved with `JSON.stringify`, which prints our record beside the
 * rounded numbers. If the numbers are not rounded, the key is the user's own, and nothing changes.
 */
function reopenSaved(holder: Fields): void {
  const recordKey = recordKeyOf(holder);
  if (!recordKey) return;
  const record = Object.entries(holder[recordKey] as Digits);
  const present = record.filter(([key]) => key in holder);
  const isRounded = (item: unknown): boolean => !isBigint(item) || `${Number(item)}` === `${item}`;
  if (
    (record.length > 0 && present.length === 0) ||
    !present
      .flatMap(([key]) => holder[key])
      .flat(maxDepth)
      .every(isRounded)
  )
    return;
  for (const [key, kept] of present) {
    const { take } = originalsOf(kept, Number);
    setOwn(
      holder,
      key,
      throughArrays(holder[key], (item) => BigInt(take(isBigint(item) ? Number(item) : item) ?? 0) || item),
    );
  }
  delete holder[recordKey];
}

/** Without digits, an object needs a record only if a key of the user's would be taken for one. */
function attachRecord(holder: Fields, record: Digits | undefined): void {
  const taken = lastKeyOf(holder);
  if (record || recordKeyOf(holder)) holder[taken ? `${taken}$` : "$exact"] = record ?? {};
}

/**
 * The reverse of `toExact`, in place. A value that is itself a bigint, or an array of them, needs a `holder`.
 * `mayBeSaved` is for users' files, which may hold our records; in a server's reply every key is the user's.
 */
export function fromExact(value: unknown, mayBeSaved?: boolean, holder: object = {}, key = ""): unknown {
  return throughArrays(value, (item) => {
    if (isBigint(item)) return keepExact(holder, key, `${item}`);
    if (!isRecord(item)) return item;
    if (mayBeSaved) reopenSaved(item);
    const digits: Holder = {};
    for (const name of Object.keys(item)) setOwn(item, name, fromExact(item[name], mayBeSaved, digits, name));
    attachRecord(item, digits.$exact);
    return item;
  });
}

type NumberKey<T> = { [K in keyof T]-?: number extends T[K] ? K : never }[keyof T] & string;

/** An integer field's value, exact even past 2^53. */
export function getInt64<T extends object>(object: T, key: NumberKey<T>): bigint | undefined {
  const value = object[key] as number | null | undefined;
  if (!isLarge(value)) return value == null ? undefined : BigInt(value);
  const record = (object as Record<string, Digits>)[recordKeyOf(object as Fields) ?? ""];
  return BigInt(withDigits(value, record?.[key]) as number | bigint);
}

/**
 * Sets an integer field so that both codecs write it exactly, even past 2^53. The value must fit a signed 64-bit
 * integer, even for a `uint64` field.
 *
 * The digits of a large integer stay with the object that holds it. So use this to copy one to another object. A
 * handle's `update` and a webhook do that for you. Both codecs refuse a large integer without digits, although `toJson`
 * takes one with at most 13 significant digits, such as `1e16`, and one past 2^64. If integers in one array round to the
 * same number, only their order tells them apart, so adding or removing one of them is refused.
 *
 * The `toJson` of a generated or defined kind takes any number in a floating-point field, except where a type is nested
 * in itself. There, and in code that has no schema, such as `toYaml`, set a large floating-point number with this too.
 */
export function setInt64<T extends object>(object: T, key: NumberKey<T>, value: bigint): void {
  if (BigInt.asIntN(64, value) !== value)
    throw new EncodeError(`${value} does not fit 64 bits`, "invalid-value", [key]);
  const holder = object as Fields;
  const recordKey = recordKeyOf(holder);
  // A spread copy shares its record with the original, so the record is replaced, not changed.
  const { [key]: _replaced, ...record } = recordKey ? (holder[recordKey] as Digits) : {};
  if (recordKey) delete holder[recordKey];
  setOwn(holder, key, Number(value));
  if (isLarge(Number(value))) setOwn(record, key, [`${value}`]);
  attachRecord(holder, Object.keys(record).length > 0 ? record : undefined);
}
