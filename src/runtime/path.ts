/** One step into an object or an array. */
export type Key = string | number;

/** Such as `spec.containers[0].resources.limits["example.com/gpu"]`. */
export function formatPath(keys: readonly Key[]): string {
  const steps = keys.map((key) =>
    typeof key === "string" && /^[\w$-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`,
  );
  return steps.join("").replace(/^\./, "");
}
