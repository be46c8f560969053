import { posix } from "node:path";
import { GeneratorError } from "../error.js";
import type { Descriptions, FieldFacts, MessageFacts, PackageFacts } from "./facts.js";
import { readGoPackage, tagParts, type GoField, type GoPackage, type GoType } from "./go.js";
import protobuf from "protobufjs";

const flag = <K extends string>(key: K, isSet: unknown): { [P in K]?: true } =>
  (isSet ? { [key]: true } : {}) as { [P in K]?: true };

/** Only the number in a `protobuf` tag is dependable. */
const numberOf = (field: GoField): number => Number(tagParts(field.tag, "protobuf")?.[1]);

const isTypeMeta = (field: GoField): boolean => field.name === undefined && field.typeName === "TypeMeta";

function jsonName(field: GoField): string | undefined {
  const name = tagParts(field.tag, "json")?.[0] || field.name;
  return name === "-" || /^[a-z_]/.test(field.name ?? "") ? undefined : (name ?? "");
}

function goFacts(field: GoField | undefined): Partial<FieldFacts> {
  const json = field && jsonName(field);
  if (!field || json === undefined) return {};
  const options = tagParts(field.tag, "json")?.slice(1) ?? [];
  return {
    ...(json ? { json } : { inline: true }),
    ...flag("pointer", field.pointer),
    ...flag("omitempty", options.includes("omitempty")),
    ...flag("omitzero", options.includes("omitzero")),
    ...flag(
      "optional",
      field.comments.some((line) => /^\+(k8s:)?optional\b/.test(line)),
    ),
  };
}

function protoFacts(packageName: string, field: protobuf.Field): FieldFacts {
  const isScalar = Object.hasOwn(protobuf.types.basic, field.type);
  if (field.partOf || (field instanceof protobuf.MapField && field.keyType !== "string")) {
    throw new GeneratorError(`${field.fullName}: oneofs and maps with other keys than strings are not supported`);
  }
  return {
    number: field.id,
    name: field.name,
    // Before 1.31, a name from another package has no leading dot.
    type: isScalar || field.type.includes(".") ? field.type.replace(/^\./, "") : `${packageName}.${field.type}`,
    ...(field.map ? { label: "map" } : field.repeated ? { label: "repeated" } : {}),
  };
}

function messageFacts(
  packageName: string,
  message: protobuf.Type,
  goType: GoType | undefined,
  customJson: boolean,
): MessageFacts {
  if (message.nestedArray.length > 0)
    throw new GeneratorError(`${message.fullName}: nested declarations are not supported`);
  const goFields = goType?.form === "struct" ? goType.fields : [];
  const jsonOnly = goFields
    .filter((field) => !isTypeMeta(field) && !message.fieldsById[numberOf(field)])
    .flatMap((field) => jsonName(field) ?? []);
  return {
    ...flag("typeMeta", goFields.some(isTypeMeta)),
    ...flag("customJson", customJson),
    ...flag("slice", goType?.form === "slice"),
    ...(jsonOnly.length > 0 && { jsonOnly }),
    fields: message.fieldsArray.map((field) => ({
      ...protoFacts(packageName, field),
      ...goFacts(goFields.find((goField) => numberOf(goField) === field.id)),
    })),
  };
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

function parseProto(path: string, source: string): { name: string; messages: protobuf.Type[] } {
  try {
    const { root, package: name = "" } = protobuf.parse(source, { keepCase: true, alternateCommentMode: true });
    const declarations = (root.lookup(name) as protobuf.Namespace).nestedArray;
    const other = declarations.find((declaration) => !(declaration instanceof protobuf.Type));
    if (other) throw new Error(`${other.name} is not a message`);
    return { name, messages: declarations as protobuf.Type[] };
  } catch (error) {
    throw new GeneratorError(`${path}: ${(error as Error).message}`);
  }
}

/** Joins each package's .proto with its Go struct tags, on the field number. */
export function readProtos(files: Map<string, string>): { packages: PackageFacts[]; descriptions: Descriptions } {
  const folders = [...files.keys()].filter((path) => path.endsWith(".proto")).map(posix.dirname);
  const goFilesIn = (folder: string): [string, string][] =>
    [...files].filter(([path]) => path.endsWith(".go") && posix.dirname(path) === folder);
  const goPackages = new Map<string, GoPackage>(
    folders.map((folder) => [`k8s.io/${folder}`, readGoPackage(goFilesIn(folder))]),
  );

  function underlying(importPath: string, name: string): GoType | undefined {
    const type = goPackages.get(importPath)?.types.get(name);
    return type?.form === "named" ? underlying(type.importPath ?? importPath, type.name) : type;
  }

  const descriptions: Descriptions = new Map();
  const packages = folders.map((folder): PackageFacts => {
    const path = `${folder}/generated.proto`;
    const { name, messages } = parseProto(path, files.get(path)!);
    const go = goPackages.get(`k8s.io/${folder}`)!;
    // Some versions take the constant from a sibling.
    const siblings = folders.filter(
      (other) => posix.dirname(other) === posix.dirname(folder) && /\/v\d[^/]*$/.test(other),
    );
    const group = (siblings.includes(folder) ? [folder, ...siblings] : [])
      .map((other) => goPackages.get(`k8s.io/${other}`)!.stringConstants.get("GroupName"))
      .find((value) => value !== undefined);
    for (const { fullName, comment } of messages.flatMap((message) => [message, ...message.fieldsArray])) {
      if (prose(comment)) descriptions.set(fullName.slice(1), prose(comment));
    }
    return {
      package: name,
      folder,
      ...(group !== undefined && { group }),
      messages: Object.fromEntries(
        messages.map((message) => [
          message.name,
          messageFacts(name, message, underlying(`k8s.io/${folder}`, message.name), go.marshallers.has(message.name)),
        ]),
      ),
    };
  });
  return { packages: packages.sort((a, b) => (a.package < b.package ? -1 : 1)), descriptions };
}
