import { create, fromBinary, toBinary, type MessageInitShape } from "@bufbuild/protobuf";
import {
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as FieldType,
  FileDescriptorSetSchema,
  type DescriptorProtoSchema,
  type FieldDescriptorProtoSchema,
  type FileDescriptorProtoSchema,
} from "@bufbuild/protobuf/wkt";
import type { FieldFacts, MessageFacts, PackageFacts } from "../read/facts.js";

const scalarTypes: Record<string, FieldType> = {
  string: FieldType.STRING,
  bool: FieldType.BOOL,
  int32: FieldType.INT32,
  int64: FieldType.INT64,
  double: FieldType.DOUBLE,
  bytes: FieldType.BYTES,
};

const camelCase = (name: string): string => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

/** protoc's name for the message that stands for a map's entries. */
const entryName = ({ name }: FieldFacts): string => `${camelCase(`_${name}`)}Entry`;

const fileName = ({ importPath }: PackageFacts): string => `${importPath}/generated.proto`;

function describeField({ name, number, type, label }: FieldFacts): MessageInitShape<typeof FieldDescriptorProtoSchema> {
  return {
    name,
    number,
    jsonName: camelCase(name),
    label: label ? Label.REPEATED : Label.OPTIONAL,
    ...(scalarTypes[type] ? { type: scalarTypes[type] } : { type: FieldType.MESSAGE, typeName: `.${type}` }),
  };
}

function describeMessage(
  packageName: string,
  name: string,
  { fields }: MessageFacts,
): MessageInitShape<typeof DescriptorProtoSchema> {
  return {
    name,
    field: fields.map((field) =>
      describeField(field.label === "map" ? { ...field, type: `${packageName}.${name}.${entryName(field)}` } : field),
    ),
    nestedType: fields
      .filter((field) => field.label === "map")
      .map((field) => ({
        name: entryName(field),
        options: { mapEntry: true },
        field: [
          { name: "key", number: 1, type: "string" },
          { name: "value", number: 2, type: field.type },
        ].map(describeField),
      })),
  };
}

/** A FileDescriptorSet of upstream's protos under their own import paths, each file after those that it imports. */
export function descriptorSet(packages: PackageFacts[]): Uint8Array {
  const files = new Map<PackageFacts, MessageInitShape<typeof FileDescriptorProtoSchema>>();
  function add(facts: PackageFacts): void {
    if (files.has(facts)) return;
    const messages = Object.entries(facts.messages);
    const used = new Set(messages.flatMap(([, { fields }]) => fields.map(({ type }) => type.replace(/\.\w+$/, ""))));
    const imported = packages.filter((other) => other !== facts && used.has(other.package));
    imported.forEach(add);
    files.set(facts, {
      name: fileName(facts),
      package: facts.package,
      dependency: imported.map(fileName),
      options: { goPackage: facts.importPath },
      messageType: messages.map(([name, message]) => describeMessage(facts.package, name, message)),
    });
  }
  packages.forEach(add);
  return toBinary(FileDescriptorSetSchema, create(FileDescriptorSetSchema, { file: [...files.values()] }));
}

/** Whether bytes are a descriptor set of Kubernetes' protos and of nothing else, so that replacing them loses nothing. */
export function isKubernetesDescriptorSet(bytes: Uint8Array): boolean {
  try {
    const { file } = fromBinary(FileDescriptorSetSchema, bytes);
    return file.length > 0 && file.every(({ name }) => /^k8s\.io\/.*\/generated\.proto$/.test(name));
  } catch {
    return false;
  }
}
