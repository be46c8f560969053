import { InputError, Position } from "../core/input/errors.js";
import { unwrapLists, type Manifest } from "../core/input/manifests.js";
import { unrenderedTemplate } from "../core/input/place.js";
import { parseDocuments, textOf, type Document } from "./documents.js";

/** The line of the template action that broke the YAML, if one did. Descriptions hold `{{` too, so few count. */
function templateLine(text: string, errorLine: number): number | undefined {
  const lines = text.split(/\r\n?|\n/, errorLine);
  const index = lines.findLastIndex(
    (line, at) => /^\s*\{\{-|^\{\{/.test(line) || (at >= errorLine - 2 && line.includes("{{")),
  );
  return index < 0 ? undefined : index + 1;
}

function parse(input: string | Uint8Array, fileName: string): Document[] {
  try {
    return parseDocuments(input, fileName);
  } catch (error) {
    if (!(error instanceof InputError && error.line)) throw error;
    const line = templateLine(textOf(input, fileName), error.line);
    throw line ? new InputError("template", new Position(fileName, line), unrenderedTemplate) : error;
  }
}

/** The objects in a YAML or JSON file. With `ifEmpty`, a file without any document is refused with that reason. */
export function parseManifests(input: string | Uint8Array, fileName: string, ifEmpty?: string): Manifest[] {
  const documents = parse(input, fileName);
  if (ifEmpty && documents.length === 0) throw new InputError("invalid", new Position(fileName), ifEmpty);
  return documents.flatMap(({ value, lineOf }) =>
    unwrapLists({ value, locate: (keys) => new Position(fileName, lineOf(keys)) }),
  );
}
