import { InputError, Position } from "../core/input/errors.js";
import { unwrapLists, type Manifest } from "../core/input/manifests.js";
import { parseDocuments, type Document } from "./documents.js";

/** The objects in a file's documents. A list stands for its items. */
export const manifestsIn = (documents: Document[], fileName: string): Manifest[] =>
  documents.flatMap(({ value, lineOf }) =>
    unwrapLists({ value, locate: (keys) => new Position(fileName, lineOf(keys)) }),
  );

function documentsIn(input: string | Uint8Array, fileName: string, ifEmpty: string | undefined): Document[] {
  const documents = parseDocuments(input, fileName);
  if (ifEmpty && documents.length === 0) throw new InputError("invalid", new Position(fileName), ifEmpty);
  return documents;
}

/** The objects in a YAML or JSON file. With `ifEmpty`, a file without any document is refused with that reason. */
export const parseManifests = (input: string | Uint8Array, fileName: string, ifEmpty?: string): Manifest[] =>
  manifestsIn(documentsIn(input, fileName, ifEmpty), fileName);

/** As `parseManifests`, but refuses two objects that ran together. kubectl reads those as one, and loses the first. */
export function parseSeparatedManifests(input: string | Uint8Array, fileName: string, ifEmpty: string): Manifest[] {
  const documents = documentsIn(input, fileName, ifEmpty);
  for (const document of documents) {
    const line = document.secondKindLine();
    if (line === undefined) continue;
    throw new InputError("invalid", new Position(fileName, line), 'the object has a second kind; is a "---" missing?');
  }
  return manifestsIn(documents, fileName);
}
