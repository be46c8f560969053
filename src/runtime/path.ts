/** One step into an object or an array. */
export type Key = string | number;

/** Such as `spec.containers[0].resources.limits["example.com/gpu"]`. */
export function formatPath(keys: readonly Key[]): string {
  let path = "";
  for (const key of keys) {
    if (typeof key === "number") path += `[${key}]`;
    else path += /^[\w$-]+$/.test(key) ? (path && ".") + key : `[${JSON.stringify(key)}]`;
  }
  return path;
}
