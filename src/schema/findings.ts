import { formatPath } from "../runtime/path.js";
import type { Issue, IssueCode, Key, Schema, UncheckedRule } from "./types.js";

/** Collects what a walk over an object finds, and knows where the walk is. */
export class Findings {
  readonly keys: Key[] = [];
  readonly issues: Issue[] = [];
  readonly unchecked: UncheckedRule[] = [];
  readonly #reportsUnknown: boolean;

  constructor(reportsUnknown = false) {
    this.#reportsUnknown = reportsUnknown;
  }

  /** An issue at the current place, or some steps below it. */
  add(code: IssueCode, message: string, ...steps: Key[]): void {
    const keys = [...this.keys, ...steps];
    this.issues.push({ path: formatPath(keys), keys, code, message });
  }

  addUnknown(key: string): void {
    if (this.#reportsUnknown) this.add("unknown-field", "is not a known field, and the server drops it", key);
  }

  addRules(rules: NonNullable<Schema["x-kubernetes-validations"]>): void {
    const keys = this.keys.slice();
    const path = formatPath(keys);
    for (const { rule, message } of rules) {
      this.unchecked.push(message === undefined ? { path, keys, rule } : { path, keys, rule, message });
    }
  }
}
