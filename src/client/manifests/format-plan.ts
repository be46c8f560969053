// Prints what `diffManifest` gives.
import { formatPath, isRecord, type Key } from "kubewire/runtime";
import { keyOf } from "../../core/objects/names.js";
import { differencesOf, type Difference } from "../../core/objects/values.js";
import type { ManifestChange } from "./types.js";

const signs = { create: "+", update: "~", delete: "-" };

/** Splits an added or a removed map or list into its single values. */
function leavesOf(difference: Difference): Difference[] {
  const { keys, before, after } = difference;
  const value = before === undefined ? after : after === undefined ? before : undefined;
  if (!(isRecord(value) || Array.isArray(value)) || Object.keys(value).length === 0) return [difference];
  const empty = Array.isArray(value) ? [] : {};
  return differencesOf(before ?? empty, after ?? empty, keys).flatMap(leavesOf);
}

/** Tools such as kubectl keep a copy of the whole Secret in an annotation, so no annotation of a Secret is shown. */
const isSafeInSecret = ([top, field]: Key[]): boolean =>
  top === "type" || top === "immutable" || (top === "metadata" && field !== "annotations");

const showValue = (value: unknown): string =>
  typeof value === "bigint"
    ? `${value}`
    : JSON.stringify(value, (_, inner) => (typeof inner === "bigint" ? `${inner}` : inner));

/** Of a text with several lines, such as a configuration file, shows those from the first change to the last. */
function changedLines(path: string, before: string, after: string): string[] {
  const [old, fresh] = [before.split("\n"), after.split("\n")];
  const shortest = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === fresh[head]) head++;
  while (head + tail < shortest && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const show = (sign: string, lines: string[]): string[] =>
    lines.slice(head, lines.length - tail).map((line) => `    ${sign} ${line}`);
  return [`~ ${path}, from line ${head + 1}:`, ...show("-", old), ...show("+", fresh)];
}

function linesOf({ keys, before, after }: Difference, isSecret: boolean): string[] {
  const path = formatPath(keys);
  const isHidden = isSecret && !isSafeInSecret(keys);
  const show = (value: unknown): string => (isHidden ? "(hidden)" : showValue(value));
  if (before === undefined) return [`+ ${path}: ${show(after)}`];
  if (after === undefined) return [`- ${path}: ${show(before)}`];
  if (!isHidden && typeof before === "string" && typeof after === "string" && (before + after).includes("\n"))
    return changedLines(path, before, after);
  return [`~ ${path}: ${show(before)} -> ${show(after)}`];
}

function describeChange({ action, object, differences, isVerified }: ManifestChange): string[] {
  const { apiVersion, kind } = object;
  const note = isVerified ? "" : " (not verified by the server)";
  const heading = `${signs[action]} ${action} ${kind} ${keyOf(object)}${note}`;
  if (action === "delete") return [heading];
  const isSecret = apiVersion === "v1" && kind === "Secret";
  const lines = differences.flatMap(leavesOf).flatMap((leaf) => linesOf(leaf, isSecret));
  return [heading, ...lines.map((line) => `    ${line}`)];
}

/** A control character in a stored value could redraw the terminal, and so hide a part of the plan. */
const escapeControls = (line: string): string =>
  line.replace(/(?!\t)\p{Cc}/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);

/**
 * Writes the changes that `diffManifest` gives as a readable diff. A Secret's values are hidden. So are its
 * annotations, where kubectl keeps a copy of the values.
 */
export function formatPlan(changes: readonly ManifestChange[]): string {
  if (changes.length === 0) return "No changes.";
  const counts = Object.keys(signs).map(
    (action) => `${changes.filter((each) => each.action === action).length} to ${action}`,
  );
  return [...changes.flatMap(describeChange).map(escapeControls), "", `${counts.join(", ")}.`].join("\n");
}
