// The `+marker` lines in Go's comments, which upstream's own generators read too.
import type { JsonValue } from "kubewire/runtime";
import { apiVersionOf } from "../../core/objects/names.js";
import type { Lifecycle } from "../../definitions/catalog.js";
import type { FieldMarkers } from "./facts.js";

export const flag = <K extends string>(key: K, isSet: unknown): { [P in K]?: true } =>
  (isSet ? { [key]: true } : {}) as { [P in K]?: true };

/** `+k8s:alpha(since: "1.36")=+k8s:required` only says how new the tag is; the hand-written check is older. */
const markersIn = (comments: string[]): string[] =>
  comments
    .filter((line) => /^\+\w/.test(line))
    .map((line) =>
      line
        .slice(1)
        .replace(/^k8s:(?:alpha|beta)\([^)]*\)=\+/, "")
        .replace(/\s+#.*/, ""),
    );

export const valuesOf = (markers: string[], name: string): string[] =>
  markers.filter((marker) => marker.startsWith(`${name}=`)).map((marker) => marker.slice(name.length + 1).trim());

export const markerValue = (comments: string[], name: string): string | undefined =>
  valuesOf(markersIn(comments), name)[0];

/** The markers that say how a type is served. Empty unless it is marked `+genclient`. */
export function clientMarkers(comments: string[]): string[] {
  const markers = markersIn(comments).filter((marker) =>
    /^(genclient\b|resourceName=|kubebuilder:resource:)/.test(marker),
  );
  return markers.some((marker) => /^genclient(=true)?$/.test(marker)) ? markers : [];
}

export const hasMarker = (comments: string[], name: string): boolean =>
  markersIn(comments).some((marker) => new RegExp(`^(k8s:)?${name}\\b`).test(marker));

export const isDeprecated = (comments: string[]): boolean =>
  comments.some((line) => /^(Deprecated\b|DEPRECATED\b)/.test(line));

/** The tags of declarative validation, without their prefixes: `maxItems=32`, `ifEnabled(Gate)=minimum=0`. */
const validationTags = (markers: string[]): string[] =>
  markers
    .filter((marker) => marker.startsWith("k8s:") && !/^k8s:(optional$|deprecated|[\w-]+-gen\b)/.test(marker))
    .map((marker) => marker.replace(/\+?k8s:/g, "").replaceAll('"', ""));

/** Undefined for text that is not JSON, or that names a constant of another package. */
function defaultOf(text: string, constant: (name: string) => string | undefined): JsonValue | undefined {
  const reference = /^ref\((\w+)\)$/.exec(text)?.[1];
  try {
    return reference ? constant(reference) : (JSON.parse(text) as JsonValue);
  } catch {
    return undefined;
  }
}

/** `constant` gives the value behind `+default=ref(Name)`. */
export function fieldMarkers(comments: string[], constant: (name: string) => string | undefined): FieldMarkers {
  const markers = markersIn(comments);
  const [text] = valuesOf(markers, "default");
  const listType = (["atomic", "set", "map"] as const).find((type) => valuesOf(markers, "listType")[0] === type);
  const lists = {
    listMapKeys: valuesOf(markers, "listMapKey"),
    featureGates: valuesOf(markers, "featureGate").flatMap((gates) => gates.split(",")),
    tags: validationTags(markers),
  };
  return {
    ...flag("optional", hasMarker(comments, "optional") || markers.includes("kubebuilder:validation:Optional")),
    ...flag("required", markers.includes("required") || markers.includes("kubebuilder:validation:Required")),
    ...(text && { default: defaultOf(text, constant) }),
    ...(listType && { listType }),
    ...Object.fromEntries(Object.entries(lists).filter(([, values]) => values.length > 0)),
    ...flag("deprecated", isDeprecated(comments)),
  };
}

/** Mirrors `argsFromType` in code-generator's cmd/prerelease-lifecycle-gen/prerelease-lifecycle-generators/status.go. */
export function lifecycleOf(comments: string[], version: string): Lifecycle | undefined {
  const read = (name: string): string | undefined => markerValue(comments, `k8s:prerelease-lifecycle-gen:${name}`);
  const introduced = read("introduced");
  if (!introduced) return undefined;
  // An alpha or beta version lasts three releases, and three more as deprecated, unless it says otherwise.
  const after = (release: string | undefined): string | undefined =>
    /alpha|beta/.test(version) ? release?.replace(/(?<=\.)\d+$/, (minor) => `${Number(minor) + 3}`) : undefined;
  const deprecated = read("deprecated") ?? after(introduced);
  const removed = read("removed") ?? after(deprecated);
  const [group, toVersion, kind] = read("replacement")?.split(",") ?? [];
  return {
    introduced,
    ...(deprecated && { deprecated }),
    ...(removed && { removed }),
    ...(kind && { replacement: `${apiVersionOf(group, toVersion!)} ${kind}` }),
  };
}
