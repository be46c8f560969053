// Values in a repository's manifests that some tool replaces before the server sees them.
import { isRecord, type Fields } from "kubewire/runtime";
import { fieldsOf, valueAt, type Manifest } from "../core/input/manifests.js";
import { mapScalars } from "../core/objects/values.js";
import { isAboutKey, type Issue } from "./findings.js";

/** What replaces a value: SOPS decrypts it, Flux or envsubst fills in a variable, or kustomize sets a name. */
export type Placeholder = "encrypted" | "variable" | "rewritten";

/** `$${APP}` is an escape, and `${{ … }}` is another tool's. */
const hasVariable = (text: string): boolean => /(?<!\$)\$\{[A-Za-z_]\w*[}:=,^#%/-]/.test(text);

const isCiphertext = (text: string): boolean => text.startsWith("ENC[AES256_GCM,");

/** SOPS keeps its own data under a top-level key, which decrypting removes. */
const isEncrypted = (object: Fields): boolean => "mac" in fieldsOf(object["sops"]);

function takesVariables(object: Fields): boolean {
  const { labels, annotations } = fieldsOf(object["metadata"]);
  return [labels, annotations].every((each) => fieldsOf(each)["kustomize.toolkit.fluxcd.io/substitute"] !== "disabled");
}

function someText(value: unknown, test: (text: string) => boolean): boolean {
  if (typeof value === "string") return test(value);
  return (isRecord(value) || Array.isArray(value)) && Object.values(value).some((child) => someText(child, test));
}

/** The placeholder that is in a part of an object, at any depth. */
export function placeholderIn(object: Fields, part: unknown): Placeholder | undefined {
  if (isEncrypted(object) && someText(part, isCiphertext)) return "encrypted";
  return someText(part, hasVariable) && takesVariables(object) ? "variable" : undefined;
}

/** The placeholder that causes an issue. Undefined if the issue would be there whatever replaces the placeholders. */
export function placeholderBehind(issue: Issue, { value, rewritten = [] }: Manifest): Placeholder | undefined {
  const { keys, code, path } = issue;
  const object = fieldsOf(value);
  if (keys[0] === "sops" && isEncrypted(object)) return "encrypted";
  if (rewritten.some((field) => path === `metadata.${field}`)) return "rewritten";
  if (isAboutKey(issue)) return placeholderIn(object, keys.at(-1));
  // Two equal placeholders become two equal values.
  if (code === "duplicate") return undefined;
  const part = valueAt(object, keys);
  const dependsOnValues = typeof part === "string" || code === "rule" || code === "logic";
  return dependsOnValues ? placeholderIn(object, part) : undefined;
}

/** The text with defaults in place of its variables, as `shop` for `${APP:=shop}`. Variables without one stay. */
const withDefaults = (text: string): string => text.replace(/(?<!\$)\$\{\w+:?[=-]([^${}]+)\}/g, "$1");

function asYamlScalar(text: string): unknown {
  if (/^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  return text === "true" || text === "false" ? text === "true" : text;
}

/**
 * Makes a function that says what is wrong with the default of the variable behind an issue. Variables are replaced before the YAML is read, and by
 * now we cannot tell whether `${PORT:=80}` had quotes. So a default is wrong only if it is both as text and unquoted.
 */
export function defaultChecker(
  object: unknown,
  issuesOf: (object: unknown) => Issue[],
): (issue: Issue) => Issue | undefined {
  const issuesWith = (read: (text: string) => unknown): Issue[] =>
    issuesOf(
      mapScalars(object, (value) =>
        typeof value === "string" && hasVariable(value) ? read(withDefaults(value)) : value,
      ),
    );
  let readings: Issue[][] | undefined;
  return (issue) => {
    const { keys } = issue;
    if (isAboutKey(issue)) return undefined;
    const text = valueAt(object, keys);
    if (typeof text !== "string" || !hasVariable(text) || hasVariable(withDefaults(text))) return undefined;
    readings ??= [issuesWith(asYamlScalar), issuesWith(String)];
    const [unquoted, quoted] = readings.map((issues) =>
      issues.find((each) => each.path === issue.path && !isAboutKey(each)),
    );
    return unquoted && quoted && (unquoted.code === "type" ? quoted : unquoted);
  };
}
