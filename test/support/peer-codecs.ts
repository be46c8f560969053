import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import {
  CodeGeneratorRequestSchema,
  CodeGeneratorResponseSchema,
  FileDescriptorSetSchema,
  type FileDescriptorProto,
} from "@bufbuild/protobuf/wkt";
import protobuf from "protobufjs";
import "protobufjs/ext/descriptor.js";

// Other libraries' codecs, generated from our descriptor set as protoc would have it done.

const descriptors = () => readFileSync("out/kubernetes.binpb");
const bin = (name: string) => resolve("node_modules/.bin", name);

const allFiles = () => fromBinary(FileDescriptorSetSchema, descriptors()).file;

function runPlugin(plugin: string, parameter: string, folder: string, file = allFiles()) {
  const request = create(CodeGeneratorRequestSchema, {
    protoFile: file,
    fileToGenerate: file.map(({ name }) => name),
    parameter,
  });
  const output = execFileSync(bin(plugin), {
    input: toBinary(CodeGeneratorRequestSchema, request),
    maxBuffer: 2 ** 28,
  });
  const response = fromBinary(CodeGeneratorResponseSchema, output);
  if (response.error) throw new Error(response.error);
  for (const { name, content } of response.file) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return response.file.length;
}

export const generateProtobufEs = (folder: string) =>
  runPlugin("protoc-gen-es", "target=js,import_extension=js", folder);

/** Generates a user's own file, with the files of ours that it needs. */
export function generateProtobufEsWith(own: FileDescriptorProto, folder: string) {
  const ours = allFiles();
  const needed = new Set(own.dependency);
  for (const name of needed) for (const each of ours.find((file) => file.name === name)!.dependency) needed.add(each);
  const files = [...ours.filter(({ name }) => needed.has(name)), own];
  return runPlugin("protoc-gen-es", "target=js,import_extension=js", folder, files);
}

export const generateTsProto = (folder: string, moreOptions = "") =>
  runPlugin(
    "protoc-gen-ts_proto",
    `esModuleInterop=true,importSuffix=.js,outputJsonMethods=false,outputPartialMethods=false${moreOptions}`,
    folder,
  );

export const protobufjsRoot = () => protobuf.Root.fromDescriptor(descriptors(), { keepCase: true });

/** Writes `static.js`. */
export function generateProtobufjs(folder: string) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "root.json"), JSON.stringify(protobufjsRoot().toJSON()));
  const flags = ["-t", "static-module", "-w", "esm", "--no-comments", "--no-verify", "--no-convert", "--no-delimited"];
  execFileSync(bin("pbjs"), [...flags, "-o", join(folder, "static.js"), join(folder, "root.json")]);
}
