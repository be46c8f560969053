import type { ObjectMeta } from "kubewire/meta/v1";
import type { Selectors } from "../client/options.js";
import { selectorQuery } from "../client/selectors.js";
import { KubewireError } from "../runtime/errors.js";

export type LabelQuery = NonNullable<Selectors["labelSelector"]>;

export interface Requirement {
  key: string;
  /** Gets undefined for a missing label. */
  accepts(value: string | undefined): boolean;
  /** Every match is filed under exactly one of these `labelTerms`. Absent where a missing label matches. */
  terms?: string[];
}

const keyPattern = /^(!?)\s*((?:[a-z\d.-]+\/)?[A-Za-z\d](?:[\w.-]*[A-Za-z\d])?)(.*)$/s;
const valuePattern = /^(?:[A-Za-z\d](?:[\w.-]*[A-Za-z\d])?)?$/;

/** What the index of labels files an object under. */
export const labelTerms = (labels: ObjectMeta["labels"] = {}): string[] =>
  Object.entries(labels).flatMap(([key, value]) => [key, `${key}=${value}`]);

function int64(text = ""): bigint | undefined {
  return /^\d{1,63}$/.test(text) && BigInt(text) < 2n ** 63n ? BigInt(text) : undefined;
}

function membership(key: string, given: string[], isNegated: boolean): Requirement | undefined {
  const values = new Set<string | undefined>(given.map((value) => value.trim()));
  if (![...values].every((value) => valuePattern.test(value!))) return undefined;
  if (isNegated) return { key, accepts: (value) => !values.has(value) };
  return { key, accepts: (value) => values.has(value), terms: [...values].map((value) => `${key}=${value}`) };
}

function comparison(key: string, isGreater: boolean, bound: bigint | undefined): Requirement | undefined {
  if (bound === undefined) return undefined;
  const accepts = (value: string | undefined): boolean => {
    const number = int64(value) ?? bound;
    return isGreater ? number > bound : number < bound;
  };
  return { key, accepts, terms: [key] };
}

function parseRequirement(text: string): Requirement | undefined {
  const [, not, key, rest] = keyPattern.exec(text.trim()) ?? [];
  if (!key) return undefined;
  if (not) return rest ? undefined : { key, accepts: (value) => value === undefined };
  if (!rest) return { key, accepts: (value) => value !== undefined, terms: [key] };
  const [, setOperator, values] = /^\s+(in|notin)\s*\((.*)\)$/s.exec(rest) ?? [];
  if (setOperator) return membership(key, values!.split(","), setOperator === "notin");
  const [, operator, value = ""] = /^\s*(!=|==?|[<>])\s*(.*)$/s.exec(rest) ?? [];
  if (operator === "<" || operator === ">") return comparison(key, operator === ">", int64(value));
  return operator ? membership(key, [value], operator === "!=") : undefined;
}

/** Every form of selector goes through the text that the server would get, so that both read it alike. */
export function parseSelector(labelSelector: LabelQuery | undefined): Requirement[] {
  const text = selectorQuery({ labelSelector }).labelSelector;
  if (!text) return [];
  return text.split(/,(?![^()]*\))/).map((part) => {
    const requirement = parseRequirement(part);
    if (requirement) return requirement;
    throw new KubewireError(`${JSON.stringify(part)} is not a valid requirement of a label selector`);
  });
}

export const meetsAll = (requirements: Requirement[], labels: ObjectMeta["labels"]): boolean =>
  requirements.every(({ key, accepts }) => accepts(labels && Object.hasOwn(labels, key) ? labels[key] : undefined));

/** Whether the server would list the object under this selector. */
export const matchesLabels = (object: { metadata?: ObjectMeta }, selector: LabelQuery): boolean =>
  meetsAll(parseSelector(selector), object.metadata?.labels);
