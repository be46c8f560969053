import {
  isRecord,
  KubewireError,
  protobufReader,
  type Fields,
  type KindFacts,
  type ObjectOf,
  type ProtobufCodec,
  type ProtobufOptions,
} from "kubewire/runtime";
import { fieldsOfKind, fieldTableOf } from "../core/objects/fields.js";
import { markAsPartial } from "../core/objects/partial.js";
import { messageReader } from "./reader.js";
import { checkFields, projectionOf, treeOf, type Tree } from "./tree.js";
import type { Known, Selected, Selection } from "./types.js";

type Decode = (bytes: Uint8Array, options?: ProtobufOptions) => object;

/** Any kind: built-in, generated or discovered. */
export interface Selectable extends KindFacts {
  /** Gives a selection the type of the kind's objects. */
  toJson(object: never): string;
  /** Reads a whole object from JSON. */
  fromJson(json: string | Uint8Array): object;
  /** Reads a whole object from protobuf, if the kind has that codec. */
  fromProtobuf?: Decode | undefined;
}

/** Decoders that give only some of a kind's fields. */
export type SelectedCodec<K, T> = {
  /** Parses the whole JSON, and keeps the selected fields. */
  fromJson(json: string | Uint8Array): T;
} & (K extends { fromProtobuf: unknown } ? Pick<ProtobufCodec<T>, "fromProtobuf"> : unknown);

/** A selection, made ready for one kind. */
export interface Selector {
  /** Cuts a whole object down to the selected fields. */
  project(object: object): object;
  fromProtobuf: Decode | undefined;
}

function protobufDecoder(kind: Selectable, tree: Tree, project: (object: object) => object): Decode | undefined {
  const [table, decodeWhole] = [fieldTableOf(kind), kind.fromProtobuf];
  if (!table) return decodeWhole && ((bytes, options) => project(decodeWhole(bytes, options)));
  const read = messageReader(table, tree);
  return protobufReader<object>(kind, (expected, typeMeta) => read(expected, project(typeMeta) as Fields));
}

export function selectorOf(kind: Selectable, tree: Tree): Selector {
  checkFields(tree, fieldsOfKind(kind));
  const projection = projectionOf(tree) as (object: object) => object;
  const marksItems = kind.isList && typeof tree.fields.get("items") === "object";
  function marked(object: object): object {
    if (!kind.isList) markAsPartial(object);
    else if (marksItems)
      for (const item of (object as { items: unknown[] }).items) if (isRecord(item)) markAsPartial(item);
    return object;
  }
  const decode = protobufDecoder(kind, tree, projection);
  return {
    project: (object) => marked(projection(object)),
    fromProtobuf: decode && ((bytes, options) => marked(decode(bytes, options))),
  };
}

/**
 * Decoders for only some fields of a kind: `select(PodList, { items: { spec: { nodeName: true } } })`. With protobuf,
 * the other fields are skipped. Throws a `KubewireError` for a field that the kind does not have. That check covers
 * only the `metadata` of a discovered kind, and nothing in a custom kind's list. The result also works with
 * `decodeWatch`.
 *
 * A skipped protobuf field is only checked to lie within the input. A map or embedded JSON is read whole, even if only
 * some of its keys are selected. JSON input is parsed whole and then cut down.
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
