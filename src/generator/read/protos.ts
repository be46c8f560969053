// Joins each message of a generated.proto with the Go type that it was generated from.
import type { Descriptions, FieldFacts, JsonOnlyField, MessageFacts, PackageFacts } from "./facts.js";
import { goFieldFacts, isTypeMeta, type GoFieldFacts } from "./go-fields.js";
import { goName, goNameOf, GoPackages, withoutPointer, type GoSource } from "./go-packages.js";
import { tagParts, type GoField, type GoName, type GoType } from "./go.js";
import { clientMarkers, flag, isDeprecated, lifecycleOf } from "./markers.js";
import type { ProtoMessage } from "./proto-file.js";
import { groupVersionOf, kindNamesOf } from "./registration.js";

/** The part of a message's facts that comes from its fields. */
type Members = Pick<MessageFacts, "typeMeta" | "wrapper" | "opaque" | "jsonOnly" | "fields">;

/** Only the number in a `protobuf` tag is dependable. Without a tag, go-to-protobuf names the field after JSON's. */
function protoFieldOf({ name, tag }: GoField, fields: FieldFacts[]): FieldFacts | undefined {
  const parts = tagParts(tag, "protobuf");
  if (parts) return fields.find(({ number }) => number === Number(parts[1]));
  const protoName = tagParts(tag, "json")?.[0] || name[0]!.toLowerCase() + name.slice(1);
  return fields.find((field) => field.name === protoName);
}

/** Where Go's type is out of sight, it may be a collection. */
const agree = (go: GoFieldFacts, proto: FieldFacts): boolean =>
  go.type === undefined ? !go.label || go.label === proto.label : go.type === proto.type && go.label === proto.label;

/** A Go field that JSON shows, and the protobuf field with its number. */
interface Pair {
  name: string;
  go: GoFieldFacts;
  proto: FieldFacts | undefined;
}

/** A Go field that has no match in the .proto goes into `jsonOnly`, with the reason. */
function join(pairs: Pair[], protoFields: FieldFacts[]): Members {
  const joined = new Map<FieldFacts, FieldFacts>();
  const jsonOnly: JsonOnlyField[] = [];
  for (const { name, go, proto } of pairs) {
    const { type = "", label: _label, obstacle, ...tags } = go;
    if (proto && !obstacle && agree(go, proto)) joined.set(proto, { ...proto, ...tags });
    else {
      const reason = proto ? "has another type in generated.proto than in Go" : "has no protobuf field";
      jsonOnly.push({ number: proto?.number ?? 0, name, ...go, type, obstacle: obstacle ?? { reason } });
    }
  }
  return { ...(jsonOnly.length > 0 && { jsonOnly }), fields: protoFields.map((field) => joined.get(field) ?? field) };
}

/** Whether a struct has TypeMeta, itself or in a struct that it inlines. */
function hasTypeMeta(struct: GoType, packages: GoPackages, seen = new Set<GoType>()): boolean {
  if (struct.form === "name") return Boolean(packages.importedMessage(struct)?.typeMeta);
  if (struct.form !== "struct" || seen.has(struct)) return false;
  seen.add(struct);
  const inlined = struct.fields.filter(({ embedded, tag }) => embedded && !tagParts(tag, "json")?.[0]);
  return inlined.some(
    (field) => isTypeMeta(field) || hasTypeMeta(packages.underlying(withoutPointer(field.type)), packages, seen),
  );
}

function membersOf(name: GoName, { fields }: ProtoMessage, packages: GoPackages): Members {
  const type = packages.underlying(name);
  const joinGoFields = (goFields: GoField[]): Members =>
    join(
      goFields.flatMap((field) => {
        const go = goFieldFacts(field, name.importPath, packages);
        return go ? { name: field.name, go, proto: protoFieldOf(field, fields) } : [];
      }),
      fields,
    );
  if (type.form === "struct") {
    return {
      ...flag("typeMeta", hasTypeMeta(type, packages)),
      ...joinGoFields(type.fields.filter((field) => !isTypeMeta(field))),
    };
  }
  // go-to-protobuf puts a slice or a map that is marked `+protobuf.nullable` in a message, as the field `items`.
  if (type.form === "slice" || type.form === "map") {
    return {
      wrapper: true,
      ...joinGoFields([{ name: "Items", embedded: false, type, tag: 'json:"items"', comments: [] }]),
    };
  }
  const original = type.form === "name" && packages.importedMessage(type);
  if (!original || original.customJson) {
    return {
      opaque:
        type.form === "name"
          ? `is defined as ${goNameOf(type)}, whose fields are unknown`
          : "has no Go struct that can be read",
      fields,
    };
  }
  const copies = original.fields.map(({ number, name: fieldName, ...go }) => ({
    name: fieldName,
    go,
    proto: fields.find((field) => field.number === number),
  }));
  return { ...flag("typeMeta", original.typeMeta), ...flag("wrapper", original.wrapper), ...join(copies, fields) };
}

function messageFacts(name: GoName, message: ProtoMessage, version: string, packages: GoPackages): MessageFacts {
  const declaration = packages.declarationOf(name);
  if (!declaration) return { opaque: "has no Go type", fields: message.fields };
  const { fields, ...members } = membersOf(name, message, packages);
  const { comments } = declaration;
  const type = packages.underlying(name);
  const lifecycle = lifecycleOf(comments, version);
  const markers = clientMarkers(comments);
  const hasStatus = type.form === "struct" && type.fields.some((field) => field.name === "Status");
  const isHandWritten = packages.declares(name, "Marshal", "MarshalTo", "MarshalToSizedBuffer", "Unmarshal");
  const customProtobuf = isHandWritten ? "has its own protobuf marshaller" : message.unsupported;
  return {
    ...members,
    ...flag("customJson", packages.hasOwnJson(name)),
    ...flag(
      "customZero",
      [name, ...packages.embeddedIn(name)].some((each) => packages.declares(each, "IsZero")),
    ),
    ...(customProtobuf && { customProtobuf }),
    ...flag("deprecated", isDeprecated(comments)),
    ...(lifecycle && { lifecycle }),
    ...(markers.length > 0 && { client: { markers, ...flag("hasStatus", hasStatus) } }),
    fields,
  };
}

/** Reads the API packages of a source, and any other package of the source whose messages they use. */
export function readProtos(source: GoSource): { packages: PackageFacts[]; descriptions: Descriptions } {
  const packages = new GoPackages(source);
  const found: PackageFacts[] = [];
  const descriptions: Descriptions = new Map();
  const importPaths = new Set(source.importPaths);
  for (const importPath of importPaths) {
    const { proto, enumerations } = packages.get(importPath);
    const registered = groupVersionOf(importPath, source.importPaths, packages);
    const messages = [...proto!.messages].map(([name, message]) => {
      const type = goName(importPath, name);
      const facts = messageFacts(type, message, registered?.version ?? "", packages);
      const kindNames = facts.typeMeta && registered && kindNamesOf(type, registered, packages);
      return [name, kindNames ? { ...facts, kindNames } : facts];
    });
    found.push({
      package: proto!.package,
      importPath,
      ...registered,
      messages: Object.fromEntries(messages),
      enumerations,
    });
    for (const [name, text] of proto!.descriptions) descriptions.set(name, text);
    for (const used of packages.withProtos()) importPaths.add(used);
  }
  return { packages: found.sort((a, b) => (a.package < b.package ? -1 : 1)), descriptions };
}
