import { readEnvelope } from "./envelope.js";
import { DecodeError, EncodeError } from "./errors.js";
import { jsonText, parseJson } from "./json.js";
import { isRecord, type Fields } from "./records.js";
import type { Kind, ProtobufKind } from "./types.js";
import { advance, span } from "./wire/cursor.js";

/** An object of one of the kinds `K`; its `apiVersion` and `kind` tell which. */
export type ObjectIn<K> = K extends { fromJson(json: string): infer T } ? T : never;

/** Codecs for an object of any of a set of kinds, chosen by its `apiVersion` and `kind`. */
export interface Scheme<K extends Kind> {
  findKind(apiVersion: string, kind: string): K | undefined;
  fromJson(json: string | Uint8Array): ObjectIn<K>;
  toJson(object: ObjectIn<K> | { apiVersion?: string | undefined; kind?: string | undefined }): string;
  fromProtobuf(bytes: Uint8Array): ObjectIn<K>;
  toProtobuf(
    object: ObjectIn<K> | { apiVersion?: string | undefined; kind?: string | undefined },
  ): Uint8Array<ArrayBuffer>;
}

function readTypeMeta(apiVersion: string, kind: string): Fields {
  advance(span());
  return { apiVersion, kind };
}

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
    toProtobuf: (object) => kindOf(object, EncodeError, true).toProtobuf(object as object),
  };
}
