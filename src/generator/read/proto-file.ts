import protobuf from "protobufjs";
import { GeneratorError } from "../error.js";
import type { FieldFacts } from "./facts.js";

/** One generated.proto. */
export interface ProtoFile {
  package: string;
  messages: Map<string, ProtoMessage>;
  /** The prose above each message and field, by its full name. */
  descriptions: [string, string][];
}

export interface ProtoMessage {
  fields: FieldFacts[];
  /** Says what it uses that go-to-protobuf never writes, and that our codecs therefore lack. */
  unsupported: string | undefined;
}

function fieldOf(packageName: string, field: protobuf.Field): FieldFacts {
  const isScalar = Object.hasOwn(protobuf.types.basic, field.type);
  return {
    number: field.id,
    name: field.name,
    // Before 1.31, a name from another package has no leading dot.
    type: isScalar || field.type.includes(".") ? field.type.replace(/^\./, "") : `${packageName}.${field.type}`,
    ...(field.map ? { label: "map" } : field.repeated ? { label: "repeated" } : {}),
  };
}

function unsupportedIn({ fieldsArray: fields }: protobuf.Type): string | undefined {
  if (fields.some((field) => field.partOf)) return "has a oneof";
  if (fields.some((field) => field instanceof protobuf.MapField && field.keyType !== "string"))
    return "has a map whose keys are not strings";
  if (fields.some(({ options }) => options?.["packed"])) return "has a packed field";
  return undefined;
}

/** As in upstream's own reference, markers, TODOs and whatever follows `---` are not part of a description. */
function prose(comment: string | null): string {
  const [published = ""] = (comment ?? "").split(/^---/m);
  return published
    .split("\n")
    .filter((line) => !/^\s*(\+|TODO)/.test(line))
    .join("\n")
    .trim();
}

function parse(path: string, source: string): { name: string; types: protobuf.Type[] } {
  try {
    const { root, package: name } = protobuf.parse(source, { keepCase: true, alternateCommentMode: true });
    if (!name) throw new Error("it names no package");
    const declarations = (root.lookup(name) as protobuf.Namespace).nestedArray;
    return { name, types: declarations.filter((each) => each instanceof protobuf.Type) };
  } catch (error) {
    throw new GeneratorError(`${path}: ${(error as Error).message}`);
  }
}

/** `path` names the file in an error. */
export function readProtoFile(path: string, source: string): ProtoFile {
  const { name, types } = parse(path, source);
  const isProto2 = !/^\s*(syntax\s*=\s*.proto3|edition\s*=)/m.test(source);
  const messageOf = (type: protobuf.Type): ProtoMessage => ({
    fields: type.fieldsArray.map((field) => fieldOf(name, field)),
    unsupported: isProto2 ? unsupportedIn(type) : "is not proto2",
  });
  return {
    package: name,
    // Go exports only names that start with a capital, and no such name is a reserved word in TypeScript.
    messages: new Map(types.filter((type) => /^[A-Z]\w*$/.test(type.name)).map((type) => [type.name, messageOf(type)])),
    descriptions: types
      .flatMap((type) => [type, ...type.fieldsArray])
      .map(({ fullName, comment }): [string, string] => [fullName.slice(1), prose(comment)])
      .filter(([, text]) => text !== ""),
  };
}
