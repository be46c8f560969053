import { formatAmount, KubewireError, parseAmount, type Amount, type Quantity } from "kubewire/runtime";

/** Text or a number is not a quantity that the server would take. */
export class QuantityError extends KubewireError {
  override name = "QuantityError";
}

/** A quantity's exact value in billionths, and the family of its suffix. */
export type ParsedQuantity = Pick<Amount, "nanos" | "format">;

/** Parses as the API server does. Throws a `QuantityError` on text that it would refuse. */
export function parseQuantity(quantity: Quantity): ParsedQuantity {
  const amount = (typeof quantity === "string" || Number.isFinite(quantity)) && parseAmount(`${quantity}`.trim());
  if (!amount) throw new QuantityError(`invalid quantity ${JSON.stringify(String(quantity).slice(0, 100))}`);
  return { nanos: amount.nanos, format: amount.format };
}

/** The canonical text: `0.5` is `500m`, and `1.5Gi` is `1536Mi`. */
export function formatQuantity(quantity: Quantity | ParsedQuantity): string {
  return formatAmount(typeof quantity === "object" ? quantity : parseQuantity(quantity));
}

/** -1 if `a` is less than `b`, 1 if it is more, and 0 if they are equal, as `1e3` and `1k` are. */
export function compareQuantities(a: Quantity, b: Quantity): -1 | 0 | 1 {
  const difference = parseQuantity(a).nanos - parseQuantity(b).nanos;
  return difference < 0n ? -1 : difference > 0n ? 1 : 0;
}

/** As in Go, a sum keeps the suffix family of its first term that is not zero. */
const plus = (a: Amount, b: Amount): Amount => ({ nanos: a.nanos + b.nanos, format: a.nanos ? a.format : b.format });

/** The exact sum, in canonical form: `1.5Gi` and `512Mi` give `2Gi`. */
export function addQuantities(...terms: Quantity[]): string {
  return formatAmount(terms.map(parseQuantity).reduce(plus, parseQuantity(0)));
}

/** `a` minus `b`, exact and in canonical form. */
export function subtractQuantities(a: Quantity, b: Quantity): string {
  const { nanos, format } = parseQuantity(b);
  return formatAmount(plus(parseQuantity(a), { nanos: -nanos, format }));
}

/** The factor counts as the decimal that it prints as. A product finer than a billionth is rounded away from zero. */
export function multiplyQuantity(quantity: Quantity, factor: number | bigint): string {
  const { nanos, format } = parseQuantity(quantity);
  const [, whole, fraction = "", exponent = 0] = /^(-?\d+)(?:\.(\d+))?(?:e([+-]\d{1,3}))?$/.exec(`${factor}`) ?? [];
  if (!whole) throw new QuantityError(`invalid factor ${factor}`);
  const scale = BigInt(Number(exponent) - fraction.length);
  const product = nanos * BigInt(whole + fraction) * (scale > 0n ? 10n ** scale : 1n);
  const divisor = scale < 0n ? 10n ** -scale : 1n;
  return formatAmount({ nanos: (product + (product < 0n ? 1n - divisor : divisor - 1n)) / divisor, format });
}

/** The nearest number, in whole units: cores or bytes. */
export function quantityToNumber(quantity: Quantity): number {
  return Number(`${parseQuantity(quantity).nanos}e-9`);
}
