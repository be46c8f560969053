import { formatPath, type Key } from "kubewire/runtime";
import type { Located } from "../core/values.js";
import type { Schema } from "../crd/schema.js";

export type IssueCode =
  | "type"
  | "required"
  | "enum"
  | "bounds"
  | "format"
  | "pattern"
  | "logic"
  | "duplicate"
  | "invalid"
  | "unknown-field";

/** A reason for which the server would refuse the object. The message never holds the value. */
export interface Issue extends Located {
  code: IssueCode;
  message: string;
}

/** A CEL rule that applies to the value at the path, and that only the server can evaluate. */
export interface UncheckedRule extends Located {
  rule: string;
  message?: string;
}

export interface Verdict {
  issues: Issue[];
  unchecked: UncheckedRule[];
}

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
