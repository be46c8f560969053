// A kind's REST facts from its `+genclient` markers. Mirrors code-generator's cmd/client-gen/generators/util/tags.go.
import type { ResourceFacts, Subresource, Verb } from "kubewire/runtime";
import { isLetterLabel } from "../../core/objects/names.js";
import type { ClientFacts } from "../read/facts.js";
import { valuesOf } from "../read/markers.js";

/** How a kind is served. Discovery tells the same. */
export type RestFacts = Pick<ResourceFacts, "plural" | "scope" | "verbs" | "allNamespacesVerbs" | "subresources">;

export type TypeMeta = Pick<Subresource, "apiVersion" | "kind">;

/** client-gen's verbs, in the words of discovery. */
const discoveryVerbs = new Map<string, Verb>([
  ...(["create", "delete", "get", "list", "patch", "update", "watch"] as const).map((verb) => [verb, verb] as const),
  ["deleteCollection", "deletecollection"],
  ["apply", "patch"],
]);

/** Mirrors `pluralNamer` in gengo's namer/plural_namer.go, with client-gen's one default exception. */
export function pluralOf(kind: string): string {
  const rules: [RegExp, string][] = [
    [/^(Endpoints|.)$/, "$&"],
    [/([sxz]|[cs]h)$/, "$&es"],
    [/(?<=[b-df-hj-np-tv-z])y$/, "ies"],
    [/fe?$/, "ves"],
  ];
  const [ending, replacement] = rules.find(([pattern]) => pattern.test(kind)) ?? [/$/, "s"];
  return kind.replace(ending, replacement).toLowerCase();
}

/** The value after `key=` in a marker's comma-separated arguments. */
const argumentOf = (marker: string, key: string): string | undefined =>
  valuesOf(marker.split(/\s*,\s*/), key)[0]?.replaceAll('"', "");

/**
 * The plural that the markers state. client-gen also takes plurals from its command line, which is not in the module;
 * a kind that needs one usually states it for kubebuilder as well.
 */
export function statedPlural({ markers }: ClientFacts): string | undefined {
  const paths = markers.flatMap((marker) => argumentOf(marker.replace(/^kubebuilder:resource:/, ""), "path") ?? []);
  return valuesOf(markers, "resourceName")[0] ?? paths[0];
}

/** Gives a test for whether the typed client has one of its standard methods, such as `updateStatus`. */
function standardMethods(markers: string[]): (verb: string) => boolean {
  const listed = (name: string): string[] => valuesOf(markers, `genclient:${name}`)[0]?.split(",") ?? [];
  const only = [...(markers.includes("genclient:readonly") ? ["get", "list", "watch"] : []), ...listed("onlyVerbs")];
  // client-gen writes `apply` only on request, so a list of skipped verbs need not name it.
  return (verb) =>
    only.length > 0 ? only.includes(verb) : !listed("skipVerbs").includes(verb) && !verb.startsWith("apply");
}

const distinct = (verbs: Verb[]): Verb[] => [...new Set(verbs)].sort();

/**
 * Undefined if the markers give the kind no request. `kindNamed` finds the kind of a Go type that a marker names, and
 * `warn` is told of what cannot be used. client-gen makes the plural from `typeName`, the name of the Go type.
 */
export function restFactsOf(
  own: TypeMeta,
  client: ClientFacts,
  kindNamed: (goName: string) => TypeMeta | undefined,
  warn: (problem: string) => void,
  typeName: string = own.kind,
): RestFacts | undefined {
  const { markers, hasStatus } = client;
  if (markers.includes("genclient:noVerbs")) return undefined;
  const has = standardMethods(markers);
  const verbs = [...discoveryVerbs].flatMap(([method, verb]) => (has(method) ? verb : []));
  const subresources = new Map<string, Subresource>();
  if (hasStatus && !markers.includes("genclient:noStatus") && (has("updateStatus") || has("applyStatus"))) {
    subresources.set("status", { ...own, verbs: ["get", "patch", "update"] });
  }

  for (const method of valuesOf(markers, "genclient:method")) {
    const verb = discoveryVerbs.get(argumentOf(method, "verb") ?? "");
    const name = argumentOf(method, "subresource");
    // Discovery names the kind that a subresource takes, or else the one that it gives.
    const goName = argumentOf(method, "input") ?? argumentOf(method, "result");
    const kind = goName === undefined ? own : kindNamed(goName);
    if (verb && name === undefined) verbs.push(verb);
    else if (verb && kind && /^[a-z][a-z\d-]*$/i.test(name!)) {
      const known = subresources.get(name!) ?? { ...kind, verbs: [] };
      subresources.set(name!, { ...known, verbs: distinct([...known.verbs, verb]) });
    } else warn(`has a marker that cannot be used: +genclient:method=${method}`);
  }

  const plural = statedPlural(client) ?? pluralOf(typeName);
  if (!isLetterLabel(plural))
    return void warn(`has no REST path, because ${JSON.stringify(plural)} is not a valid plural`);
  if (verbs.length === 0 && subresources.size === 0) return undefined;
  const isNamespaced = !markers.includes("genclient:nonNamespaced");
  return {
    plural,
    scope: isNamespaced ? "Namespaced" : "Cluster",
    verbs: distinct(verbs),
    allNamespacesVerbs: isNamespaced ? distinct(verbs).filter((verb) => verb === "list" || verb === "watch") : [],
    subresources: Object.fromEntries([...subresources].sort(([a], [b]) => (a < b ? -1 : 1))),
  };
}
