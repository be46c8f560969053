import { formatPath, type Key } from "kubewire/runtime";
import type { Located } from "../core/objects/values.js";
import type { Rule } from "../definitions/schema.js";

/**
 * What sort of fault an issue is.
 *
 * - `type`, `required`, `enum`, `format`, `pattern`: the value breaks that keyword of the schema.
 * - `bounds`: it breaks a minimum, a maximum or `multipleOf`.
 * - `logic`: it breaks `anyOf`, `oneOf` or `not`.
 * - `duplicate`: a list of type `set` repeats an item, or a list of type `map` repeats a key.
 * - `invalid`: a name, a label or other metadata is wrong, the `kind` is wrong, or fields contradict each other.
 * - `rule`: a CEL rule fails. The issue is placed by the rule's `fieldPath`.
 * - `unknown-field`: the server would drop the field. It is an issue only with `unknownFields: "report"`.
 * - `version`: the release does not serve this API version. As a warning, the version is deprecated, or the release's
 *   fields are not known.
 */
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
  | "rule"
  | "unknown-field"
  | "version";

/** A reason for which the server would refuse the object. Only a CEL rule can put a value into the message. */
export interface Issue extends Located {
  /** What sort of fault it is. */
  code: IssueCode;
  /** Reads on from the path, as in `must be >= 1`. */
  message: string;
  /** With the code `rule`: the CEL rule's text. */
  rule?: string;
  /** With the code `rule`: such as `FieldValueForbidden`. */
  reason?: string;
}

/**
 * A CEL rule that applies to the value at the path, and that kubewire cannot evaluate. Either it does not parse, or it
 * names an unknown function or variable. Valid CEL is unchecked only if it builds a protobuf message, such as
 * `google.protobuf.Duration{seconds: 1}`, or has thousands of terms.
 */
export interface UncheckedRule extends Located {
  /** The rule's text. */
  rule: string;
  /** The message that the rule gives when it fails. */
  message?: string;
  /** Why it cannot be evaluated. */
  reason: string;
}

/** What `validate` found. */
export interface Verdict {
  /** Reasons for which the server would refuse the object. Empty if we know of none. */
  issues: Issue[];
  /** The CEL rules that apply and could not be evaluated. The server may refuse the object for one of them. */
  unchecked: UncheckedRule[];
  /** What the server accepts with a warning, such as a deprecated version. Absent if there is none. */
  warnings?: Issue[];
}

const aboutKeys = new WeakSet<Issue>();

/** Whether the fault is in the last key of the issue's path, and not in the value under that key. */
export const isAboutKey = (issue: Issue): boolean => aboutKeys.has(issue);

/** Reports what is wrong with a value, at the place where `findings` is. */
export type Check<T = unknown> = (value: T, findings: Findings) => void;

/** Collects what a walk over an object finds, and knows where the walk is. */
export class Findings {
  readonly keys: Key[] = [];
  issues: Issue[] = [];
  readonly unchecked: UncheckedRule[] = [];
  readonly warnings: Issue[] = [];
  /** How many values have had the wrong type. Code that relies on types runs only where this has not grown. */
  mistyped = 0;
  /** The release that messages about unknown fields name. Set where it is not simply that of the bindings. */
  fieldsRelease: string | undefined;
  readonly #reportsUnknown: ((key: string) => boolean) | undefined;

  constructor(reportsUnknown?: (key: string) => boolean) {
    this.#reportsUnknown = reportsUnknown;
  }

  get verdict(): Verdict {
    const { issues, unchecked, warnings } = this;
    return warnings.length > 0 ? { issues, unchecked, warnings } : { issues, unchecked };
  }

  #at(steps: Key[]): Located {
    const keys = [...this.keys, ...steps];
    return { path: formatPath(keys), keys };
  }

  /** Calls `visit` with the current place one step further down. */
  inside(key: Key, visit: () => void): void {
    this.keys.push(key);
    visit();
    this.keys.pop();
  }

  /** An issue at the current place, or some steps below it. */
  add(code: IssueCode, message: string, ...steps: Key[]): void {
    if (code === "type") this.mistyped++;
    this.issues.push({ ...this.#at(steps), code, message });
  }

  /** An issue with a key itself. `steps` end with that key. */
  addAboutKey(code: IssueCode, message: string, ...steps: Key[]): void {
    this.add(code, message, ...steps);
    aboutKeys.add(this.issues.at(-1)!);
  }

  warn(code: IssueCode, message: string, ...steps: Key[]): void {
    this.warnings.push({ ...this.#at(steps), code, message });
  }

  /** Turns issues that the server lets pass into warnings. */
  excuse(isExcused: (issue: Issue) => boolean): void {
    for (const issue of this.issues) if (isExcused(issue)) this.warnings.push(issue);
    this.issues = this.issues.filter((issue) => !isExcused(issue));
  }

  addUnknown(key: string): void {
    if (!this.#reportsUnknown?.(key)) return;
    const where = this.fieldsRelease ? ` in Kubernetes ${this.fieldsRelease}` : "";
    this.addAboutKey("unknown-field", `is not a known field${where}, and the server drops it`, key);
  }

  /** `isRatcheted` where the value was as wrong before an update. */
  addBroken(
    { rule, reason = "FieldValueInvalid" }: Rule,
    message: string,
    steps: Key[] = [],
    isRatcheted = false,
  ): void {
    (isRatcheted ? this.warnings : this.issues).push({ ...this.#at(steps), code: "rule", message, rule, reason });
  }

  addUnchecked({ rule, message }: Rule, reason: string): void {
    this.unchecked.push({ ...this.#at([]), rule, ...(message !== undefined && { message }), reason });
  }
}
