import { KubewireError } from "../runtime/errors.js";

export function checkDuration(name: string, ms: number): void {
  if (!(typeof ms === "number" && ms >= 0)) throw new KubewireError(`${name} must be 0 or more, got ${ms}`);
}
