import { PartialObjectMetadata } from "kubewire/meta/v1";
import {
  isRecord,
  KubewireError,
  pickFromEnvelope,
  type Fields,
  type KindFacts,
  type ObjectOf,
} from "kubewire/runtime";
import { choicesOf, type Decode } from "./field-numbers.js";
import { pickerOf } from "./picker.js";
import { sifting } from "./sieve.js";
import { projectionOf, refuseField, treeOf, type Tree } from "./tree.js";
import type { Known, Selected, Selection } from "./types.js";

export interface Selectable extends KindFacts {
  toJson(object: never): string;
  fromJson(json: string | Uint8Array): object;
  fromProtobuf?: Decode | undefined;
}

/** Decoders that give only some of a kind's fields. */
export type SelectedCodec<K, T> = { fromJson(json: string | Uint8Array): T } & (K extends { fromProtobuf: unknown }
  ? { fromProtobuf(bytes: Uint8Array): T }
  : unknown);

/** Refuses a field that a custom kind's schema does not have. */
function checkAgainst(outer: Fields, { fields }: Tree, keys: string[]): void {
  let schema = outer;
  while (isRecord(schema["items"])) schema = schema["items"];
  const { properties = {}, additionalProperties: rest } = schema as {
    properties?: Fields;
    additionalProperties?: unknown;
  };
  const isResource = keys.length === 0 || schema["x-kubernetes-embedded-resource"];
  for (const [key, part] of fields) {
    const field = Object.hasOwn(properties, key) ? properties[key] : rest;
    if (isResource && /^(apiVersion|kind|metadata)$/.test(key))
      choicesOf(PartialObjectMetadata.fromProtobuf, { fields: new Map([[key, part]]), keepsRest: false });
    else if (!field && !schema["x-kubernetes-preserve-unknown-fields"])
      refuseField([...keys, key], "there is no such field");
    else if (isRecord(field) && typeof part === "object") checkAgainst(field, part, [...keys, key]);
  }
}

/** Undefined, so that JSON leaves it out, and a key, so that copies keep it. */
function mark(object: unknown): void {
  if (typeof object === "object" && object) (object as Fields)["$selected"] = undefined;
}

export interface Selector {
  /** Takes a whole object. */
  project(object: object): object;
  fromProtobuf: Decode | undefined;
}

function protobufDecoder(kind: KindFacts, whole: Decode, tree: Tree, project: (object: object) => object): Decode {
  const choices = choicesOf(whole, tree);
  const sifted = sifting(whole, choices);
  const picker = pickerOf(whole, choices);
  const typeMeta = project({ apiVersion: kind.apiVersion, kind: kind.kind });
  return (bytes) => {
    const picked = picker && pickFromEnvelope(bytes, kind, picker);
    return picked ? Object.assign(picked, typeMeta) : project(sifted(bytes));
  };
}

export function selectorOf(kind: Selectable, tree: Tree): Selector {
  if ("schema" in kind && isRecord(kind.schema)) checkAgainst(kind.schema, tree, []);
  const projection = projectionOf(tree) as (object: object) => object;
  const marksItems = kind.isList && typeof tree.fields.get("items") === "object";
  function marked(object: object): object {
    if (marksItems) ((object as Fields)["items"] as unknown[]).forEach(mark);
    else if (!kind.isList) mark(object);
    return object;
  }
  const decode = kind.fromProtobuf && protobufDecoder(kind, kind.fromProtobuf, tree, projection);
  return {
    project: (object) => marked(projection(object)),
    fromProtobuf: decode && ((bytes) => marked(decode(bytes))),
  };
}

/**
 * Decoders for only some fields of a kind: `select(PodList, { items: { spec: { nodeName: true } } })`. With protobuf,
 * the other fields are skipped. Throws a `KubewireError` for a field that the kind does not have.
 */
export function select<K extends Selectable, const S extends Selection<ObjectOf<K>>>(
  kind: K,
  selection: S & Known<S, ObjectOf<K>>,
): SelectedCodec<K, Selected<ReturnType<K["fromJson"]>, S>> {
  if (typeof kind?.fromJson !== "function") throw new KubewireError("expected a kind, such as PodList");
  const { project, fromProtobuf } = selectorOf(kind, treeOf(selection));
  const fromJson = (json: string | Uint8Array): object => project(kind.fromJson(json));
  return { fromJson, whole: kind, ...(fromProtobuf && { fromProtobuf }) } as never;
}
