// JSDoc: upstream's description where it is at hand, and always the facts.
import { minorOf } from "../../core/objects/names.js";
import type { Declaration, Field } from "../model/types.js";
import { jsDoc } from "./syntax.js";

type Tag = [name: string, text: string];

const saysDeprecated = (description = ""): boolean => /^Deprecated\b/im.test(description.trim());

export function fieldDoc({ description = "", default: fallback, featureGates, deprecated }: Field): string {
  const gates = featureGates ? `\n\nFeature gate: ${featureGates.join(", ")}.` : "";
  const tags: Tag[] = fallback === undefined ? [] : [["default", JSON.stringify(fallback)]];
  if (deprecated || saysDeprecated(description)) tags.push(["deprecated", ""]);
  return jsDoc(description + gates, tags, "  ");
}

/** `release` is that of the bindings; a deprecation that it only plans is no reason to strike a name through. */
export function declarationDoc(declaration: Declaration, release: string | undefined): string {
  const lifecycle = declaration.form === "struct" ? declaration.kind?.lifecycle : undefined;
  const { introduced, deprecated, removed, replacement } = lifecycle ?? {};
  const tags: Tag[] = introduced ? [["since", `Kubernetes ${introduced}`]] : [];
  if (deprecated && release && minorOf(deprecated) <= minorOf(release)) {
    tags.push([
      "deprecated",
      `Since ${deprecated}${removed ? `, and not served from ${removed} on` : ""}.${replacement ? ` Use ${replacement}.` : ""}`,
    ]);
  } else if (declaration.deprecated || saysDeprecated(declaration.description)) tags.push(["deprecated", ""]);
  return jsDoc(declaration.description, tags);
}
