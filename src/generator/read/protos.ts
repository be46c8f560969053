import { posix } from "node:path";
import { groupBy } from "../../core/objects/values.js";
import { GeneratorError } from "../error.js";
import type { Descriptions, EnumerationFacts, FieldFacts, MessageFacts, PackageFacts } from "./facts.js";
import { readGoPackage, tagParts, type GoField, type GoName, type GoPackage, type GoType } from "./go.js";
import { fieldMarkers, flag, hasMarker, isDeprecated, lifecycleOf } from "./markers.js";
import protobuf from "protobufjs";

/** Only the number in a `protobuf` tag is dependable. */
const numberOf = (field: GoField): number => Number(tagParts(field.tag, "protobuf")?.[1]);

const isTypeMeta = (field: GoField): boolean => field.name === undefined && field.element?.name === "TypeMeta";

function jsonName(field: GoField): string | undefined {
  const name = tagParts(field.tag, "json")?.[0] || field.name;
  return name === "-" || /^[a-z_]/.test(field.name ?? "") ? undefined : (name ?? "");
}

/** What the facts of one Go type need from the packages around it. */
interface Surroundings {
  enumerationOf(type: GoName | undefined): string | undefined;
  constant(name: string): string | undefined;
}

function goFacts(field: GoField | undefined, { enumerationOf, constant }: Surroundings): Partial<FieldFacts> {
  const json = field && jsonName(field);
  if (!field || json === undefined) return {};
  const enumeration = enumerationOf(field.element);
  const options = tagParts(field.tag, "json")?.slice(1) ?? [];
  return {
    ...(json ? { json } : { inline: true }),
    ...flag("pointer", field.pointer),
    ...flag("omitempty", options.includes("omitempty")),
    ...flag("omitzero", options.includes("omitzero")),
    ...(enumeration && { enumeration }),
    ...fieldMarkers(field.comments, constant),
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
  around: Surroundings,
): MessageFacts {
  if (message.nestedArray.length > 0)
    throw new GeneratorError(`${message.fullName}: nested declarations are not supported`);
  const goFields = goType?.form === "struct" ? goType.fields : [];
  const jsonOnly = goFields
    .filter((field) => !isTypeMeta(field) && !message.fieldsById[numberOf(field)])
    .flatMap((field) => jsonName(field) ?? []);
  return {
    ...flag("typeMeta", goFields.some(isTypeMeta)),
    ...flag("slice", goType?.form === "slice"),
    ...(jsonOnly.length > 0 && { jsonOnly }),
    fields: message.fieldsArray.map((field) => ({
      ...protoFacts(packageName, field),
      ...goFacts(
        goFields.find((goField) => numberOf(goField) === field.id),
        around,
      ),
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

function enumerationsIn({ types, constants }: GoPackage): Record<string, EnumerationFacts> {
  const byType = groupBy(constants.values(), ({ typeName = "" }) => typeName);
  const entries = byType.flatMap(([name, members]) => {
    const type = types.get(name);
    const values = [...new Set(members.flatMap(({ value }) => value ?? []))];
    if (type?.form !== "named" || values.length === 0 || !/^[A-Z]/.test(name)) return [];
    // A constant that is no literal has a value that we do not know.
    const isClosed = hasMarker(type.comments, "enum") && members.every(({ value }) => value !== undefined);
    return [[name, { ...flag("closed", isClosed), values }]];
  });
  return Object.fromEntries(entries);
}

/** Joins each package's .proto with its Go struct tags, on the field number. */
export function readProtos(files: Map<string, string>): { packages: PackageFacts[]; descriptions: Descriptions } {
  const folders = [...files.keys()].filter((path) => path.endsWith(".proto")).map(posix.dirname);
  const goFilesIn = (folder: string): [string, string][] =>
    [...files].filter(([path]) => path.endsWith(".go") && posix.dirname(path) === folder);
  const goPackages = new Map<string, GoPackage>(
    folders.map((folder) => [`k8s.io/${folder}`, readGoPackage(goFilesIn(folder))]),
  );

  const parsed = new Map(
    folders.map((folder) => [
      `k8s.io/${folder}`,
      parseProto(`${folder}/generated.proto`, files.get(`${folder}/generated.proto`)!),
    ]),
  );

  /** A type that is defined as another has that one's fields, whose own types are named from there. */
  function underlying(importPath: string, name: string): [GoType | undefined, Surroundings] {
    const go = goPackages.get(importPath);
    const type = go?.types.get(name);
    if (type?.form === "named") return underlying(type.importPath ?? importPath, type.name);
    return [
      type,
      { enumerationOf: (named) => enumerationOf(importPath, named), constant: (key) => go?.constants.get(key)?.value },
    ];
  }

  const enumerations = new Map([...goPackages].map(([importPath, go]) => [importPath, enumerationsIn(go)]));

  function enumerationOf(from: string, type: GoName | undefined): string | undefined {
    const importPath = type?.importPath ?? from;
    const declared = type && goPackages.get(importPath)?.types.get(type.name);
    if (!declared || declared.form === "struct") return undefined;
    if (enumerations.get(importPath)![type.name]) return `${parsed.get(importPath)!.name}.${type.name}`;
    return enumerationOf(importPath, declared.form === "slice" ? declared.element : declared);
  }

  const descriptions: Descriptions = new Map();
  const packages = folders.map((folder): PackageFacts => {
    const { name, messages } = parsed.get(`k8s.io/${folder}`)!;
    const go = goPackages.get(`k8s.io/${folder}`)!;
    // Some versions take the constant from a sibling.
    const siblings = folders.filter(
      (other) => posix.dirname(other) === posix.dirname(folder) && /\/v\d[^/]*$/.test(other),
    );
    const group = (siblings.includes(folder) ? [folder, ...siblings] : [])
      .map((other) => goPackages.get(`k8s.io/${other}`)!.constants.get("GroupName")?.value)
      .find((value) => value !== undefined);
    for (const { fullName, comment } of messages.flatMap((message) => [message, ...message.fieldsArray])) {
      if (prose(comment)) descriptions.set(fullName.slice(1), prose(comment));
    }
    function factsOf(message: protobuf.Type): MessageFacts {
      const { fields, ...facts } = messageFacts(name, message, ...underlying(`k8s.io/${folder}`, message.name));
      const comments = go.types.get(message.name)?.comments ?? [];
      const lifecycle = lifecycleOf(comments, posix.basename(folder));
      const own = {
        ...flag("customJson", go.marshallers.has(message.name)),
        ...flag("deprecated", isDeprecated(comments)),
      };
      return { ...facts, ...own, ...(lifecycle && { lifecycle }), fields };
    }
    return {
      package: name,
      folder,
      ...(group !== undefined && { group }),
      messages: Object.fromEntries(messages.map((message) => [message.name, factsOf(message)])),
      enumerations: enumerations.get(`k8s.io/${folder}`)!,
    };
  });
  return { packages: packages.sort((a, b) => (a.package < b.package ? -1 : 1)), descriptions };
}
