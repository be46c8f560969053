// The JSON codec refuses a large number that looks like a rounded integer. In a floating-point field, it is exact.
import { fromExact, looksRounded, throughArrays, toExact, withPrintedDigits } from "../exact.js";
import { isRecord, type Paths } from "../records.js";

type Below = Paths[string] | undefined;

const below = (paths: Paths, key: string): Below => paths[Object.hasOwn(paths, key) ? key : "*"];

function needsDigits(value: unknown, paths: Below): boolean {
  if (!paths) return false;
  if (Array.isArray(value)) return value.some((item) => needsDigits(item, paths));
  if (typeof paths !== "object") return looksRounded(value);
  return isRecord(value) && Object.keys(value).some((key) => needsDigits(value[key], below(paths, key)));
}

/** Takes a value from `toExact`. */
function withFloatDigits(value: unknown, paths: Below): unknown {
  if (!needsDigits(value, paths)) return value;
  return throughArrays(value, (item) => {
    if (typeof paths !== "object") return typeof item === "number" ? withPrintedDigits(item) : item;
    if (!isRecord(item)) return item;
    return Object.fromEntries(Object.keys(item).map((key) => [key, withFloatDigits(item[key], below(paths, key))]));
  });
}

/** Lets JSON take any finite number at these paths, in which `*` is any key of a map. `first` prepares other fields. */
export function floatsAt(paths: Paths, first?: (object: object) => object): (object: object) => object {
  return (given) => {
    const object = first ? first(given) : given;
    return needsDigits(object, paths) ? (fromExact(withFloatDigits(toExact(object), paths)) as object) : object;
  };
}
