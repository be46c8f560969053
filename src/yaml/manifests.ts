import { InputError, Position } from "../core/input/errors.js";
import { unwrapLists, type Manifest } from "../core/input/manifests.js";
import { parseDocuments, type Document } from "./documents.js";

/** The objects in a file's documents. A list stands for its items. */
export const manifestsIn = (documents: Document[], fileName: string): Manifest[] =>
  documents.flatMap(({ value, lineOf }) =>
    unwrapLists({ value, locate: (keys) => new Position(fileName, lineOf(keys)) }),
  );

/** The objects in a YAML or JSON file. With `ifEmpty`, a file without any document is refused with that reason. */
export function parseManifests(input: string | Uint8Array, fileName: string, ifEmpty?: string): Manifest[] {
  const documents = parseDocuments(input, fileName);
  if (ifEmpty && documents.length === 0) throw new InputError("invalid", new Position(fileName), ifEmpty);
  return manifestsIn(documents, fileName);
}
