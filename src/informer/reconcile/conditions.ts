type Conditions<C> = readonly C[] | null | undefined;

/** The state that `setCondition` gives a condition. */
export interface ConditionChange {
  /** What the condition is about, such as `Ready`. A list has one condition of each type. */
  type: string;
  /** Whether the condition holds. */
  status: "True" | "False" | "Unknown";
  /** Why it has this status, as one word in CamelCase for programs to read. */
  reason: string;
  /** The details, for people to read; empty by default. */
  message?: string | undefined;
  /** The `metadata.generation` of the object that the status was worked out from. */
  observedGeneration?: number | undefined;
}

type Written = ConditionChange & { message: string; lastTransitionTime: string };

/** The condition of the given type, if the list has one. */
export const findCondition = <C extends { type: string }>(conditions: Conditions<C>, type: string): C | undefined =>
  conditions?.find((condition) => condition.type === type);

/** Whether the list has a condition of the given type with the status `"True"`. */
export const isConditionTrue = (conditions: Conditions<{ type: string; status: string }>, type: string): boolean =>
  findCondition(conditions, type)?.status === "True";

/** A copy of the list without the condition of the given type. */
export const removeCondition = <C extends { type: string }>(conditions: Conditions<C>, type: string): C[] =>
  (conditions ?? []).filter((condition) => condition.type !== type);

/**
 * A copy of the list with one condition added or changed. `lastTransitionTime` changes only when `status` does. If
 * nothing changes, the result is the array that was passed in, so `===` tells whether a write is needed.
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
