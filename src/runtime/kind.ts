import { readEnvelope, readWithoutEnvelope, writeEnvelope, writeWithoutEnvelope } from "./envelope.js";
import { DecodeError } from "./errors.js";
import type { FieldTable } from "./field-table.js";
import { jsonText, parseJson, stringifyJson } from "./json.js";
import { checkPlain, isRecord, typeName, type Fields } from "./records.js";
import { withErrorPath } from "./trace.js";
import type { Kind, KindFacts, ObjectOf, ProtobufKind, ProtobufOptions, Tagged } from "./types.js";
import { checkTypeMeta, type Write } from "./wire/write.js";

/** Reads the message under a tag into an object. */
export type ReadInto<T> = (expected: number, object?: T) => T;

/** Returns the object, or a copy of it, as the server's JSON must have it. */
type PrepareJson = (object: object) => object;

/** Keeps the bytes of embedded JSON through the JSON codec. */
export interface EmbeddedJson {
  /** `text` is what `value` was parsed from, or holds it under the key `under`. */
  keep(value: object, text: string, under?: string): void;
  /** The object's JSON, with the kept bytes in place of the values that have not changed. */
  print(object: object): string;
}

function expectKind(facts: KindFacts, apiVersion: unknown, kind: unknown): void {
  if ((kind && kind !== facts.kind) || (apiVersion && apiVersion !== facts.apiVersion && !facts.unversioned)) {
    const found = JSON.stringify(`${apiVersion ?? ""} ${kind ?? ""}`.trim().slice(0, 200));
    throw new DecodeError(
      `wrong kind: expected "${facts.apiVersion} ${facts.kind}", got ${found}`,
      undefined,
      "wrong-kind",
    );
  }
}

/** Checks a parsed JSON value against a kind, and fills in what the kind's type promises. */
function adoptJson(facts: KindFacts, value: unknown): Fields {
  if (!isRecord(value)) throw new DecodeError(`expected a JSON object, got ${typeName(value)}`);
  expectKind(facts, value["apiVersion"], value["kind"]);
  if (!facts.unversioned) value["apiVersion"] ||= facts.apiVersion;
  if (!facts.anonymous) value["kind"] ||= facts.kind;
  if (facts.isList && !Array.isArray((value["items"] ??= []))) throw new DecodeError("items: expected an array");
  return value;
}

function asObject(value: unknown): Fields {
  checkPlain(value);
  return value;
}

/** Makes a kind that has only the JSON codec. Generated modules and discovery call it. */
export function jsonKind<T extends object, F extends KindFacts>(
  facts: F,
  prepareJson?: PrepareJson,
  embedded?: EmbeddedJson,
): Kind<T, F> {
  const { apiVersion, kind, unversioned, anonymous } = facts;
  const checkOwn = (value: unknown): number =>
    checkTypeMeta(asObject(value), kind, unversioned ? undefined : apiVersion);
  function adopt(value: unknown, text?: string, under?: string): Fields {
    const object = adoptJson(facts, value);
    if (text) embedded?.keep(object, text, under);
    return object;
  }
  return {
    ...facts,
    adopt,
    is: (value: unknown) =>
      isRecord(value) && value["kind"] === kind && (unversioned || value["apiVersion"] === apiVersion),
    fromJson(json: string | Uint8Array): Fields {
      const text = jsonText(json);
      return adopt(parseJson(text, true), text);
    },
    toJson(object: Fields): string {
      withErrorPath(object, checkOwn);
      if (!anonymous && !(object["kind"] && object["apiVersion"])) {
        const typeMeta = { apiVersion: object["apiVersion"] || apiVersion, kind };
        object = { ...typeMeta, ...object, ...typeMeta };
      }
      return (embedded?.print ?? stringifyJson)(prepareJson ? prepareJson(object) : object);
    },
  } as unknown as Kind<T, F>;
}

/** A kind's `fromProtobuf`. `read` is given an object that has the `apiVersion` and `kind`, to add the fields to. */
export function protobufReader<T>(
  facts: KindFacts,
  read: (expected: number, typeMeta: T) => T,
): (bytes: Uint8Array, options?: ProtobufOptions) => T {
  function readObject(apiVersion: string, kind: string): T {
    expectKind(facts, apiVersion, kind);
    if (!facts.unversioned) apiVersion = facts.apiVersion;
    const typeMeta = facts.anonymous ? {} : apiVersion ? { apiVersion, kind: facts.kind } : { kind: facts.kind };
    return read(18, typeMeta as T);
  }
  return (bytes, options) =>
    options?.envelope === false
      ? readWithoutEnvelope(bytes, () => readObject(facts.apiVersion, facts.kind))
      : readEnvelope(bytes, readObject);
}

/** Makes a kind that has both codecs. Generated modules call it. */
export function protobufKind<T extends object, F extends KindFacts>(
  facts: F,
  read: ReadInto<T>,
  write: Write,
  prepareJson?: PrepareJson,
  embedded?: EmbeddedJson,
  fieldTable?: () => FieldTable,
): ProtobufKind<T, F> {
  const { anonymous } = facts;
  return {
    ...jsonKind<T, F>(facts, prepareJson, embedded),
    fieldTable,
    fromProtobuf: protobufReader(facts, read),
    toProtobuf(object: T, options?: ProtobufOptions): Uint8Array<ArrayBuffer> {
      const own = asObject(object)["apiVersion"];
      if (options?.envelope === false) return writeWithoutEnvelope(object, write);
      const apiVersion = own && typeof own === "string" ? own : facts.apiVersion;
      return writeEnvelope(anonymous ? "" : apiVersion, anonymous ? "" : facts.kind, object, write);
    },
  } as unknown as ProtobufKind<T, F>;
}

type Taggable = KindFacts & { toJson(object: never): string };

type Named = { metadata: { name: string } };

/** The object with its kind's `apiVersion` and `kind`, as a manifest has them. A named object stays fit for `apply`. */
export function tagged<K extends Taggable>(kind: K, object: NoInfer<ObjectOf<K>> & Named): Tagged<K> & Named;
/** The object with its kind's `apiVersion` and `kind`, as a manifest has them. */
export function tagged<K extends Taggable>(kind: K, object: NoInfer<ObjectOf<K>>): Tagged<K>;
export function tagged({ apiVersion, kind }: Taggable, object: unknown): unknown {
  return Object.assign({ apiVersion, kind }, object, { apiVersion, kind });
}
