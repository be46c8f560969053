// Label and field selectors: printing and parsing. Mirrors `Parse` in apimachinery's pkg/labels/selector.go.
import type { LabelSelector, LabelSelectorRequirement, ObjectMeta } from "kubewire/meta/v1";
import { isRecord, KubewireError, typeName } from "kubewire/runtime";
import { isLabelValue, isQualifiedName } from "./names.js";

/** The options that choose which objects of a collection a request is about. */
export interface Selectors {
  /** Selector text, labels that must all match, or a selector such as a Deployment's. */
  labelSelector?: string | Record<string, string> | LabelSelector | undefined;
  /** Selector text, or fields that must all match. */
  fieldSelector?: string | Record<string, string> | undefined;
}

/** Label syntax has no escapes, so anything that would read as syntax is refused. */
function word(text: unknown, isValid = isQualifiedName): string {
  if (typeof text === "string" && isValid(text)) return text;
  throw new KubewireError(`a selector cannot hold ${JSON.stringify(text)} as a key or a value`);
}

const labelValue = (text: unknown): string => word(text, isLabelValue);

const fieldName = (text: string): string => word(text, (name) => /^[\w./-]+$/.test(name));

function entriesOf(selector: unknown): [string, unknown][] {
  if (isRecord(selector)) return Object.entries(selector);
  throw new KubewireError(`a selector must be text or an object, got ${typeName(selector)}`);
}

const equalities = (labels: unknown): string[] =>
  entriesOf(labels).map(([key, value]) => `${word(key)}=${labelValue(value)}`);

function requirement({ key, operator, values }: LabelSelectorRequirement): string {
  if (operator === "Exists") return word(key);
  if (operator === "DoesNotExist") return `!${word(key)}`;
  if ((operator === "In" || operator === "NotIn") && values?.length) {
    return `${word(key)} ${operator.toLowerCase()} (${values.map(labelValue).join(",")})`;
  }
  throw new KubewireError(`the selector on ${word(key)} needs Exists, DoesNotExist, or In or NotIn with values`);
}

function labelText(selector: object): string {
  const isStructured = entriesOf(selector).every(
    ([key, value]) => /^match(Labels|Expressions)$/.test(key) && typeof value !== "string",
  );
  if (!isStructured) return equalities(selector).join(",");
  const { matchLabels, matchExpressions } = selector as LabelSelector;
  return [...equalities(matchLabels ?? {}), ...(matchExpressions ?? []).map(requirement)].join(",");
}

function fieldText(selector: object): string {
  return entriesOf(selector)
    .map(([key, value]) => `${fieldName(key)}=${word(value, () => true).replace(/[\\,=]/g, "\\$&")}`)
    .join(",");
}

export function selectorQuery({ labelSelector = "", fieldSelector = "" }: Selectors): Record<keyof Selectors, string> {
  return {
    labelSelector: typeof labelSelector === "string" ? labelSelector.trim() : labelText(labelSelector),
    fieldSelector: typeof fieldSelector === "string" ? fieldSelector : fieldText(fieldSelector),
  };
}

export type LabelQuery = NonNullable<Selectors["labelSelector"]>;

export interface Requirement {
  key: string;
  /** Gets undefined for a missing label. */
  accepts(value: string | undefined): boolean;
  /** Every match is filed under exactly one of these `labelTerms`. Absent where a missing label matches. */
  terms?: string[] | undefined;
}

/** What the index of labels files an object under. */
export const labelTerms = (labels: ObjectMeta["labels"] = {}): string[] =>
  Object.entries(labels).flatMap(([key, value]) => [key, `${key}=${value}`]);

function int64(text = ""): bigint | undefined {
  return /^\d{1,63}$/.test(text) && BigInt(text) < 2n ** 63n ? BigInt(text) : undefined;
}

function membership(key: string, given: string[], isNegated: boolean): Requirement | undefined {
  const values = new Set<string | undefined>(given.map((value) => value.trim()));
  if (![...values].every((value) => isLabelValue(value!))) return undefined;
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
  const [, not, key, rest] = /^(!?)\s*([\w./-]+)(.*)$/s.exec(text.trim()) ?? [];
  if (!key || !isQualifiedName(key)) return undefined;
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
export const matchesLabels = (object: { metadata?: ObjectMeta | undefined }, selector: LabelQuery): boolean =>
  meetsAll(parseSelector(selector), object.metadata?.labels);

/** The terms of a field selector. */
export function fieldTerms(selectors: Selectors): { field: string; value: string; isNegated: boolean }[] {
  const terms = selectorQuery(selectors).fieldSelector.match(/(?:[^\\,]|\\.)+/gs) ?? [];
  return terms.map((term) => {
    const [, field = "", operator, value = ""] = /^(.*?)(?:(!=|==?)(.*))?$/s.exec(term)!;
    return { field: field.trim(), value: value.replace(/\\(.)/gs, "$1"), isNegated: operator === "!=" };
  });
}

/** The server drops a field selector's empty terms, and those without a field: `ParseSelector` in pkg/fields/selector.go. */
export const selectsEverything = (selectors: Selectors): boolean =>
  parseSelector(selectors.labelSelector).length === 0 && fieldTerms(selectors).every(({ field }) => !field);
