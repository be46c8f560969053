type Conditions<C> = readonly C[] | null | undefined;

export interface ConditionChange {
  type: string;
  status: "True" | "False" | "Unknown";
  /** One word in CamelCase. */
  reason: string;
  message?: string | undefined;
  observedGeneration?: number | undefined;
}

type Written = ConditionChange & { message: string; lastTransitionTime: string };

export const findCondition = <C extends { type: string }>(conditions: Conditions<C>, type: string): C | undefined =>
  conditions?.find((condition) => condition.type === type);

export const isConditionTrue = (conditions: Conditions<{ type: string; status: string }>, type: string): boolean =>
  findCondition(conditions, type)?.status === "True";

export const removeCondition = <C extends { type: string }>(conditions: Conditions<C>, type: string): C[] =>
  (conditions ?? []).filter((condition) => condition.type !== type);

/**
 * The conditions with one added or changed. `lastTransitionTime` moves only with `status`. If nothing changes, the
 * result is the same array, so `===` tells whether a write is needed.
 */
export function setCondition<
  C extends { type: string; status: string; lastTransitionTime?: string | null | undefined } = never,
>(
  conditions: Conditions<C>,
  { type, status, reason, message = "", observedGeneration }: ConditionChange,
): (C | Written)[] {
  const all = (conditions ?? []) as (C | Written)[];
  const old = findCondition(all, type) as Written | undefined;
  const isSameStatus = old?.status === status;
  const isSame = isSameStatus && old.reason === reason && (old.message ?? "") === message;
  if (isSame && old.observedGeneration === observedGeneration) return all;
  const lastTransitionTime = (isSameStatus && old.lastTransitionTime) || new Date().toISOString().slice(0, 19) + "Z";
  const next: Written = { ...old, type, status, reason, message, observedGeneration, lastTransitionTime };
  if (observedGeneration === undefined) delete next.observedGeneration;
  return old ? all.map((condition) => (condition === old ? next : condition)) : [...all, next];
}
