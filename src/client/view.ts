import { PartialObjectMetadata, PartialObjectMetadataList } from "kubewire/meta/v1";
import type { Kind } from "../runtime/types.js";
import { json, protobuf } from "./request.js";

/** The form in which objects are asked for and decoded. */
export interface View {
  kind: Kind;
  listKind?: Kind | undefined;
  useProtobuf: boolean;
  accept: string;
  acceptList: string;
}

function accepting(useProtobuf: boolean, as?: Kind): string {
  const parameters = as ? `;as=${as.kind};g=${as.group};v=${as.version}` : "";
  return (useProtobuf ? [protobuf, json] : [json]).map((type) => type + parameters).join(",");
}

export function wholeObjects(kind: Kind, listKind?: Kind, useProtobuf = false): View {
  const acceptList = accepting(useProtobuf && listKind !== undefined);
  return { kind, listKind, useProtobuf, accept: accepting(useProtobuf), acceptList };
}

/** The server can send the metadata of custom resources as protobuf too. */
export function metadataOnly(useProtobuf: boolean): View {
  return {
    kind: PartialObjectMetadata,
    listKind: PartialObjectMetadataList,
    useProtobuf,
    accept: accepting(useProtobuf, PartialObjectMetadata),
    acceptList: accepting(useProtobuf, PartialObjectMetadataList),
  };
}
