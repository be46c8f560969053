import { PartialObjectMetadata, PartialObjectMetadataList } from "kubewire/meta/v1";
import { DecodeError, isRecord, kindIn, type Fields, type Kind, type Resource } from "kubewire/runtime";
import type { Reader } from "../transport/replies.js";
import { json, protobuf } from "../transport/request.js";

type List = { items: object[] };

/** The form in which objects are asked for and decoded. */
export interface View {
  object: Reader<object>;
  list: Reader<List>;
  accept: string;
  acceptList: string;
}

function accepting(useProtobuf: boolean, as?: Kind): string {
  const parameters = as ? `;as=${as.kind};g=${as.group};v=${as.version}` : "";
  const types = (useProtobuf ? [protobuf, json] : [json]).map((type) => type + parameters);
  // An aggregated API may have nothing but whole objects.
  return [...types, ...(as ? [json] : [])].join(",");
}

/** Each item is checked and told its kind, so a list needs no kind of its own unless it comes as protobuf. */
export function listReader(
  item: Reader<object>,
  name: string,
  listKind?: Partial<Reader<object>>,
  jsonList?: Reader<object>,
): Reader<List> {
  function withItems(list: unknown): List {
    if (!isRecord(list) || !("items" in list) || !Array.isArray((list["items"] ??= [])))
      throw new DecodeError(`expected a list of ${name}`);
    const items = list["items"] as object[];
    for (let index = 0; index < items.length; index++) items[index] = item.adopt(items[index]);
    return list as List;
  }
  return {
    adopt: (value, text) =>
      withItems(isRecord(value) && "items" in value && jsonList ? jsonList.adopt(value, text) : value),
    fromProtobuf: listKind?.fromProtobuf && ((bytes) => withItems(listKind.fromProtobuf!(bytes))),
  };
}

export function wholeObjects(kind: Kind, listKind?: Kind, useProtobuf = false): View {
  const acceptList = accepting(useProtobuf && listKind !== undefined);
  return {
    object: kind,
    list: listReader(kind, kind.kind, listKind, listKind),
    accept: accepting(useProtobuf),
    acceptList,
  };
}

/** The server can send the metadata of custom resources as protobuf too. One that cannot sends whole objects. */
export function metadataOnly(resource: Resource, useProtobuf: boolean): View {
  const { apiVersion, kind } = PartialObjectMetadata;
  const whole = wholeObjects(resource, resource.list);
  const cut = (object: object): object => ({ apiVersion, kind, metadata: (object as Fields)["metadata"] });
  const orWhole =
    <T>(partial: (bytes: Uint8Array) => T, { fromProtobuf }: Reader<T>, cutDown: (value: T) => T) =>
    (bytes: Uint8Array): T =>
      fromProtobuf && !kindIn(bytes).startsWith(kind) ? cutDown(fromProtobuf(bytes)) : partial(bytes);
  const object: Reader<object> = {
    adopt: (value) => (resource.is(value) ? cut(value) : PartialObjectMetadata.adopt(value)),
    fromProtobuf: orWhole<object>(PartialObjectMetadata.fromProtobuf, whole.object, cut),
  };
  const list = listReader(
    { adopt: (value) => (isRecord(value) && !value["kind"] ? cut(value) : object.adopt(value)) },
    resource.kind,
    PartialObjectMetadataList,
  );
  const cutItems = (all: List): List => ({ ...all, items: all.items.map(cut) });
  return {
    object,
    list: { ...list, fromProtobuf: orWhole(list.fromProtobuf!, whole.list, cutItems) },
    accept: accepting(useProtobuf, PartialObjectMetadata),
    acceptList: accepting(useProtobuf, PartialObjectMetadataList),
  };
}
