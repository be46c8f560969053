import { isRecord } from "../../runtime/objects.js";
import { parseDocuments, type Document } from "../../yaml/documents.js";
import { YamlError } from "../../yaml/source.js";
import { GeneratorError } from "../error.js";
import { unrenderedTemplate, type Manifest } from "./place.js";

/** The line of the template action that broke the YAML, if one did. Descriptions hold `{{` too, so few count. */
function templateLine(text: string, errorLine: number): number | undefined {
  const lines = text.split(/\r\n?|\n/, errorLine);
  const index = lines.findLastIndex(
    (line, at) => /^\s*\{\{-|^\{\{/.test(line) || (at >= errorLine - 2 && line.includes("{{")),
  );
  return index < 0 ? undefined : index + 1;
}

function parse(bytes: Uint8Array, fileName: string): Document[] {
  try {
    return parseDocuments(bytes, fileName);
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    const line = templateLine(new TextDecoder().decode(bytes), error.line);
    throw line ? new GeneratorError(`${fileName}:${line}: ${unrenderedTemplate}`) : error;
  }
}

/** A List, as `kubectl get` prints, or a JSON array, stands for its items. */
function unwrap(manifest: Manifest): Manifest[] {
  const { value, locate } = manifest;
  if (Array.isArray(value)) {
    return value.flatMap((item, index) => unwrap({ value: item, locate: (keys) => locate([index, ...keys]) }));
  }
  if (!isRecord(value)) return [manifest];
  const { apiVersion, kind, items, metadata } = value;
  const hasName = isRecord(metadata) && (metadata["name"] || metadata["generateName"]);
  if (typeof kind !== "string" || !kind.endsWith("List") || hasName || !(Array.isArray(items) || items === null))
    return [manifest];
  // The API server leaves the type out of the items of a typed list.
  const typeMeta = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -4) };
  const typed = (items ?? []).map((item) => (isRecord(item) ? { ...typeMeta, ...item } : item));
  return unwrap({ value: typed, locate: (keys) => locate(["items", ...keys]) });
}

/** The objects in a YAML or JSON file. */
export function parseManifests(bytes: Uint8Array, fileName: string): Manifest[] {
  return parse(bytes, fileName).flatMap(({ value, lineOf }) =>
    unwrap({ value, locate: (keys) => `${fileName}:${lineOf(keys)}` }),
  );
}
