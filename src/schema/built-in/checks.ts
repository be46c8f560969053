// The pieces from which the table of rules is built.
import { parseAmount, type Fields } from "kubewire/runtime";
import type { IssueCode } from "../findings.js";
import type { TextRule } from "../metadata/names.js";
import type { TypeCheck } from "../validate/node.js";

export const satisfying =
  <T>(test: (value: T) => boolean, message: string, code: IssueCode = "invalid"): TypeCheck =>
  (value, findings) => {
    if (!test(value)) findings.add(code, message);
  };

export const text = ({ test, message }: TextRule): { checks: TypeCheck[] } => ({ checks: [satisfying(test, message)] });

export const keys =
  ({ test, message }: TextRule): TypeCheck =>
  (map: Fields, findings) => {
    for (const key in map) if (!test(key)) findings.addAboutKey("invalid", `the key ${message}`, key);
  };

/** The same few amounts recur, and each is read by several rules. */
const amounts = new Map<unknown, bigint | undefined>();

/** A quantity in billionths; undefined for any other value. */
export function amountOf(value: unknown): bigint | undefined {
  if (typeof value === "object" || typeof value === "boolean") return undefined;
  if (amounts.has(value)) return amounts.get(value);
  const amount = parseAmount(`${value}`.trim())?.nanos;
  if (amounts.size > 500) amounts.clear();
  if (amount !== undefined) amounts.set(value, amount);
  return amount;
}

/** Of an object's fields, but for `others`, from `least` to one may be set. */
export const oneField =
  (what: string, least: 0 | 1, others: RegExp = /^$/): TypeCheck =>
  (object: Fields, findings) => {
    const given = Object.keys(object).filter((key) => !others.test(key));
    if (given.length < least) findings.add("required", `must have a ${what}`);
    if (given.length > 1) findings.add("invalid", `must have only one ${what}, but has ${given.join(" and ")}`);
  };
