import { readEnvelope } from "./envelope.js";
import { DecodeError, EncodeError } from "./errors.js";
import { jsonText, parseJson } from "./json.js";
import { isRecord, type Fields } from "./records.js";
import type { Kind, ProtobufKind, ProtobufOptions } from "./types.js";
import { advance, span } from "./wire/cursor.js";

/** An object of one of the kinds `K`; its `apiVersion` and `kind` tell which. */
export type ObjectIn<K> = K extends { fromJson(json: string): infer T } ? T : never;

/** What a scheme writes: an object that has its `apiVersion` and `kind`, although its type may leave them optional. */
type SchemeInput<K> = ObjectIn<K> | { apiVersion?: string | undefined; kind?: string | undefined };

/** Codecs for an object of any of a set of kinds, chosen by its `apiVersion` and `kind`. */
export interface Scheme<K extends Kind> {
  /** The kind with this `apiVersion` and name, if the scheme has it. */
  findKind(apiVersion: string, kind: string): K | undefined;
  /** Reads JSON text or its UTF-8 bytes. Throws a `DecodeError` on bad JSON or an unknown kind. */
  fromJson(json: string | Uint8Array): ObjectIn<K>;
  /** Writes JSON text. Throws an `EncodeError` on an unknown kind. */
  toJson(object: SchemeInput<K>): string;
  /** Reads bytes as the API server sends them. They need the envelope, since only that names the kind. */
  fromProtobuf(bytes: Uint8Array): ObjectIn<K>;
  /** Writes the bytes that Go writes, with or without the envelope. */
  toProtobuf(object: SchemeInput<K>, options: ProtobufOptions | undefined): Uint8Array<ArrayBuffer>;
  /** Writes the bytes that Go writes. Throws an `EncodeError` on an unknown kind, or one that has only JSON. */
  toProtobuf(object: SchemeInput<K>): Uint8Array<ArrayBuffer>;
}

function readTypeMeta(apiVersion: string, kind: string): Fields {
  advance(span());
  return { apiVersion, kind };
}

/** Makes codecs for an object of any of these kinds: `createScheme([Pod, Deployment]).fromProtobuf(bytes)`. */
export function createScheme<K extends Kind>(kinds: readonly K[]): Scheme<K> {
  const byName = new Map<unknown, K[]>();
  for (const kind of kinds) byName.set(kind.kind, [...(byName.get(kind.kind) ?? []), kind]);

  function findKind(apiVersion: unknown, name: unknown): K | undefined {
    const named = byName.get(name);
    // Another group may have a kind of its own called Status; an unversioned kind is the last resort.
    return named?.find((kind) => kind.apiVersion === apiVersion) ?? named?.find((kind) => kind.unversioned);
  }

  function kindOf(object: unknown, Fault: new (reason: string) => Error, needsProtobuf?: boolean): K & ProtobufKind {
    const { apiVersion, kind: name } = isRecord(object) ? object : ({} as Fields);
    if (!name) throw new Fault("expected an object with apiVersion and kind");
    const kind = findKind(apiVersion, name);
    if (kind && (!needsProtobuf || "fromProtobuf" in kind)) return kind as K & ProtobufKind;
    const named = JSON.stringify(`${apiVersion ?? ""} ${name}`.slice(0, 200));
    throw new Fault(kind ? `${named} has no protobuf encoding` : `unknown kind ${named}`);
  }

  return {
    findKind,
    fromJson(json) {
      const text = jsonText(json);
      const value = parseJson(text, true);
      return kindOf(value, DecodeError).adopt(value, text) as ObjectIn<K>;
    },
    toJson: (object) => kindOf(object, EncodeError).toJson(object as object),
    fromProtobuf: (bytes) =>
      kindOf(readEnvelope(bytes, readTypeMeta), DecodeError, true).fromProtobuf(bytes) as ObjectIn<K>,
    toProtobuf: (object: unknown, options?: ProtobufOptions) =>
      kindOf(object, EncodeError, true).toProtobuf(object as object, options),
  };
}
