// Kubernetes' quantity and semver libraries, which share their comparisons.
import { parseAmount } from "kubewire/runtime";
import { readText } from "./budget.js";
import { compare } from "./compare.js";
import { fail, Opaque, type Library } from "./values.js";

/** `rank` is compared part by part. */
type Ordered<T = unknown> = Opaque<{ rank: (bigint | string)[] } & T>;

/** Go calls a quantity an integer only if it was also written as a short one: `1000m` is none. */
type Quantity = Ordered<{ rank: [nanos: bigint]; isWrittenWhole: boolean }>;

const billion = 1_000_000_000n;

const quantity = (nanos: bigint, isWrittenWhole: boolean): Quantity =>
  new Opaque("kubernetes.Quantity", `${nanos}`, { rank: [nanos], isWrittenWhole });

function quantityOf(value: string | bigint | Quantity): Quantity {
  if (typeof value === "bigint") return quantity(value * billion, true);
  if (value instanceof Opaque) return value;
  const { nanos } = parseAmount(readText(value)) ?? fail("not a quantity");
  const [, whole = "", fraction = "", suffix = ""] = /^[+-]?0*(\d*)\.?(\d*)(.*)$/.exec(value)!;
  if (suffix.endsWith("i")) return quantity(nanos, !fraction && whole.length + 3 * " KMGTPE".indexOf(suffix[0]!) <= 14);
  const lastDigit = parseAmount(`0.${"1".padStart(fraction.length + 1, "0")}${suffix}`)!.nanos * 10n;
  return quantity(nanos, lastDigit >= billion && whole.length + fraction.length <= 18);
}

const isInteger = ({
  parts: {
    rank: [nanos],
    isWrittenWhole,
  },
}: Quantity): boolean => isWrittenWhole && BigInt.asIntN(64, nanos / billion) * billion === nanos;

const adding =
  (sign: bigint) =>
  ({ parts: left }: Quantity, other: bigint | Quantity): Quantity => {
    const right = quantityOf(other).parts;
    return quantity(left.rank[0] + sign * right.rank[0], left.isWrittenWhole && right.isWrittenWhole);
  };

function normalized(text: string): string {
  const [major = "", minor, ...rest] = text.replace(/^v/, "").split(".");
  if (rest.length === 0 && /[-+]/.test(minor ?? major)) return "";
  const parts = [major, minor ?? "0", rest.length > 0 ? rest.join(".") : "0"];
  return parts
    .map((part) => (part.length > 1 ? part.replace(/^0*(?=\D)/, "0").replace(/^0+(?=\d)/, "") : part))
    .join(".");
}

/** A number in a version must fit in 64 bits, and have no leading zero. */
const isBadNumber = (part: string): boolean =>
  /^\d+$/.test(part) && (/^0./.test(part) || part.length > 20 || BigInt(part) >= 2n ** 64n);

function parseSemver(text: string, normalizes = false): Ordered | undefined {
  const [, core, labels] =
    /^(\d+\.\d+\.\d+)(?:-([-\da-z]+(?:\.[-\da-z]+)*))?(?:\+[-\da-z]+(?:\.[-\da-z]+)*)?$/i.exec(
      normalizes ? normalized(readText(text)) : readText(text),
    ) ?? [];
  const parts = [...(core?.split(".") ?? []), ...(labels?.split(".") ?? [])];
  if (!core || parts.some(isBadNumber)) return undefined;
  // A release comes after all its pre-releases.
  const rank = [...parts.map((part) => (/^\d+$/.test(part) ? BigInt(part) : part)), ...(labels ? [] : ["~"])];
  return new Opaque("kubernetes.Semver", rank.join("."), { rank });
}

function order({ parts: { rank: left } }: Ordered, { parts: { rank: right } }: Ordered): number {
  const at = left.findIndex((part, index) => part !== right[index]);
  if (at < 0 || at >= right.length) return Math.sign(left.length - right.length);
  return compare(typeof left[at], typeof right[at]) || compare(left[at], right[at]);
}

/** The functions of quantities and semantic versions. */
export const ordered: Library = {
  quantity: quantityOf,
  isQuantity: (text) => parseAmount(readText(text)) !== undefined,
  sign: ({ parts }: Quantity) => BigInt(compare(parts.rank[0], 0n)),
  isInteger,
  asInteger: (value: Quantity) =>
    isInteger(value) ? value.parts.rank[0] / billion : fail("the quantity is no integer"),
  asApproximateFloat: ({ identity }: Quantity) => Number(`${identity}e-9`),
  add: adding(1n),
  sub: adding(-1n),
  semver: (text, normalizes) => parseSemver(text, normalizes) ?? fail("not a semantic version"),
  isSemver: (text, normalizes) => parseSemver(text, normalizes) !== undefined,
  major: ({ parts }: Ordered) => parts.rank[0],
  minor: ({ parts }: Ordered) => parts.rank[1],
  patch: ({ parts }: Ordered) => parts.rank[2],
  isGreaterThan: (left, right) => order(left, right) > 0,
  isLessThan: (left, right) => order(left, right) < 0,
  compareTo: (left, right) => BigInt(order(left, right)),
};
