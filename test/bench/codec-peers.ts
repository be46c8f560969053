import { existsSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { buildSync } from "esbuild";
import { generateProtobufEs, generateProtobufjs, generateTsProto } from "../support/peer-codecs.js";
import { loadPeer } from "./peers.js";

export const peerCodecsFolder = resolve(".cache/peer-codecs");

const protoFolders: Record<string, string> = {
  v1: "k8s.io/api/core/v1",
  "apps/v1": "k8s.io/api/apps/v1",
  "coordination.k8s.io/v1": "k8s.io/api/coordination/v1",
  "apiextensions.k8s.io/v1": "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1",
};

export function ensurePeerCodecs() {
  if (existsSync(`${peerCodecsFolder}/done`)) return;
  generateProtobufEs(`${peerCodecsFolder}/protobuf-es`);
  generateTsProto(`${peerCodecsFolder}/ts-proto`);
  generateProtobufjs(`${peerCodecsFolder}/protobufjs`);
  for (const folder of Object.values(protoFolders)) {
    const stem = `${peerCodecsFolder}/ts-proto/${folder}/generated`;
    buildSync({
      entryPoints: [`${stem}.ts`],
      outfile: `${stem}.mjs`,
      bundle: true,
      format: "esm",
      packages: "external",
    });
  }
  writeFileSync(`${peerCodecsFolder}/done`, "");
}

const load = (path: string) => import(pathToFileURL(`${peerCodecsFolder}/${path}`).href);

export interface PeerCodec {
  decode(message: Uint8Array): unknown;
  encode(value: any): Uint8Array;
}

/** These take the bare message: they know no envelope, and leave times, quantities and `fieldsV1` in wire shape. */
export async function protobufPeers({
  apiVersion,
  kind,
}: {
  apiVersion: string;
  kind: string;
}): Promise<Record<string, PeerCodec>> {
  ensurePeerCodecs();
  const folder = protoFolders[apiVersion];
  const names = [...folder.replaceAll("-", "_").split(/[./]/), kind];
  const pbjs = names.reduce((scope, name) => scope[name], await load("protobufjs/static.js"));
  const tsProto = (await load(`ts-proto/${folder}/generated.mjs`))[kind];
  const schema = (await load(`protobuf-es/${folder}/generated_pb.js`))[`${kind}Schema`];
  return {
    protobufjs: { decode: (bytes) => pbjs.decode(bytes), encode: (value) => pbjs.encode(value).finish() },
    "ts-proto": { decode: (bytes) => tsProto.decode(bytes), encode: (value) => tsProto.encode(value).finish() },
    "protobuf-es": { decode: (bytes) => fromBinary(schema, bytes), encode: (value) => toBinary(schema, value) },
  };
}

/** Only the serializer, which unlike the whole package loads on Node 20. */
export const { ObjectSerializer: clientNodeSerializer } = await loadPeer(
  "@kubernetes/client-node/dist/gen/models/ObjectSerializer.js",
);
