import { EncodeError, isRecord, KubewireError, writeWatchFrame, type Kind, type Scheme } from "kubewire/runtime";
import { InputError, Position } from "../core/input/errors.js";
import { isWatchEventType } from "../core/streams/watch-stream.js";
import { parseDocuments, type Document } from "../yaml/documents.js";
import { loadScheme } from "../inputs/bindings.js";
import { nameOf, readTextInput } from "../inputs/files.js";
import { withBindingsHint } from "./bindings.js";

type WrittenEvent = { type: string; object: unknown };

const isEvent = (value: unknown): value is WrittenEvent =>
  isRecord(value) && isWatchEventType(value["type"]) && !value["kind"];

function encodeDocument({ value, lineOf }: Document, name: string, scheme: Scheme<Kind>): Uint8Array {
  try {
    return isEvent(value)
      ? writeWatchFrame(value.type, scheme.toProtobuf(value.object as object))
      : scheme.toProtobuf(value as object);
  } catch (error) {
    if (!(error instanceof EncodeError)) throw error;
    const line = lineOf([...(isEvent(value) ? ["object"] : []), ...error.keys]);
    throw new InputError("invalid", new Position(name, line), withBindingsHint(error.message));
  }
}

export async function encodeFile(file: string, bindings?: string[]): Promise<void> {
  if (process.stdout.isTTY) throw new KubewireError("the output is binary; send it to a file or a pipe");
  const scheme = await loadScheme(bindings);
  const name = nameOf(file);
  const documents = parseDocuments(await readTextInput(file), name);
  if (documents.length === 0) throw new KubewireError(`${name}: holds no object`);
  if (documents.length > 1 && !documents.every(({ value }) => isEvent(value))) {
    throw new KubewireError(
      `${name}: holds ${documents.length} documents, but protobuf carries one object, or a stream of watch events`,
    );
  }
  process.stdout.write(Buffer.concat(documents.map((document) => encodeDocument(document, name, scheme))));
}
