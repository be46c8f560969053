import type { LabelSelector, LabelSelectorRequirement } from "kubewire/meta/v1";
import { KubewireError } from "../runtime/errors.js";
import { isRecord, typeName } from "../runtime/objects.js";
import type { Selectors } from "./options.js";

/** Label syntax has no escapes, so anything that would read as syntax is refused. */
function word(text: unknown, pattern = /^[\w./-]+$/): string {
  if (typeof text === "string" && pattern.test(text)) return text;
  throw new KubewireError(`a selector cannot hold ${JSON.stringify(text)} as a key or a value`);
}

const labelValue = (text: unknown): string => word(text, /^[\w.-]*$/);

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
    .map(([key, value]) => `${word(key)}=${word(value, /^/).replace(/[\\,=]/g, "\\$&")}`)
    .join(",");
}

export function selectorQuery({ labelSelector = "", fieldSelector = "" }: Selectors): Record<keyof Selectors, string> {
  return {
    labelSelector: typeof labelSelector === "string" ? labelSelector.trim() : labelText(labelSelector),
    fieldSelector: typeof fieldSelector === "string" ? fieldSelector : fieldText(fieldSelector),
  };
}
