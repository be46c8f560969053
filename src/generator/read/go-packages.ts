// Follows Go's names from one package to another.
import type { EnumerationFacts, MessageFacts, PackageFacts } from "./facts.js";
import { groupBy } from "../../core/objects/values.js";
import { readGoPackage, type GoDeclaration, type GoName, type GoPackage, type GoType, type GoValue } from "./go.js";
import { flag, hasMarker } from "./markers.js";
import { readProtoFile, type ProtoFile } from "./proto-file.js";

/** Go packages with generated.proto files: a Kubernetes release, or anyone's module. */
export interface GoSource {
  /** The import paths of the API packages. */
  importPaths: string[];
  /** A package's Go files and its generated.proto, by name. Empty where the source lacks the package. */
  filesOf(importPath: string): Map<string, string>;
  /** Packages that have been read before. The API packages may use their types. */
  imported: PackageFacts[];
}

export const protoFileName = "generated.proto";

export interface SourcePackage extends GoPackage {
  proto: ProtoFile | undefined;
  enumerations: Record<string, EnumerationFacts>;
}

/** The methods by which encoding/json lets a type write its own JSON. */
const jsonMethods = ["MarshalJSON", "MarshalText"];

function enumerationsIn({ types, constants, methods }: GoPackage): Record<string, EnumerationFacts> {
  const byType = groupBy(constants.values(), ({ typeName = "" }) => typeName);
  const entries = byType.flatMap(([name, members]) => {
    const declaration = types.get(name);
    const literals = members.flatMap(({ value }) => (typeof value === "string" ? value : []));
    if (declaration?.type.form !== "name" || literals.length === 0 || !/^[A-Z]\w*$/.test(name)) return [];
    if (jsonMethods.some((method) => methods.has(`${name}.${method}`))) return [];
    // A constant that is no literal has a value that we do not know.
    const isClosed = hasMarker(declaration.comments, "enum") && literals.length === members.length;
    return [[name, { ...flag("closed", isClosed), values: [...new Set(literals)] }]];
  });
  return Object.fromEntries(entries);
}

/** Go refuses a cycle of definitions, but a module that does not compile can hold one. */
export const maxDefinitionDepth = 16;

export const withoutPointer = (type: GoType): GoType => (type.form === "pointer" ? type.element : type);

/** The packages of a source. Each is read when it is first needed. */
export class GoPackages {
  readonly #source: GoSource;
  readonly #imported: Map<string, PackageFacts>;
  readonly #read = new Map<string, SourcePackage>();

  constructor(source: GoSource) {
    this.#source = source;
    const others = source.imported.filter(({ importPath }) => !source.importPaths.includes(importPath));
    this.#imported = new Map(others.map((facts) => [facts.importPath, facts]));
  }

  /** A package that is imported, or that the source lacks, comes back empty. */
  get(importPath: string): SourcePackage {
    const known = this.#read.get(importPath);
    if (known) return known;
    const files = this.#imported.has(importPath) ? [] : [...this.#source.filesOf(importPath)];
    const go = readGoPackage(
      importPath,
      files.flatMap(([name, text]) => (name.endsWith(".go") ? text : [])),
    );
    const text = files.find(([name]) => name === protoFileName)?.[1];
    const proto = text === undefined ? undefined : readProtoFile(`${importPath}/${protoFileName}`, text);
    const read = { ...go, proto, enumerations: enumerationsIn(go) };
    this.#read.set(importPath, read);
    return read;
  }

  /** The import paths of the packages that have been needed so far, and that have a generated.proto. */
  withProtos(): string[] {
    return [...this.#read].flatMap(([importPath, { proto }]) => (proto ? importPath : []));
  }

  declarationOf({ importPath, name }: GoName): GoDeclaration | undefined {
    return this.get(importPath).types.get(name);
  }

  importedMessage({ importPath, name }: GoName): MessageFacts | undefined {
    const messages = this.#imported.get(importPath)?.messages ?? {};
    return Object.hasOwn(messages, name) ? messages[name] : undefined;
  }

  /** The full name of the message that a type has, if it has one. */
  messageName(type: GoName): string | undefined {
    const isMessage = this.importedMessage(type) ?? this.get(type.importPath).proto?.messages.has(type.name);
    return isMessage ? this.#fullName(type) : undefined;
  }

  /** The full name of the enumeration that a type is, if it is one. */
  enumerationName(type: GoName): string | undefined {
    const { enumerations } = this.#imported.get(type.importPath) ?? this.get(type.importPath);
    return Object.hasOwn(enumerations, type.name) ? this.#fullName(type) : undefined;
  }

  #fullName({ importPath, name }: GoName): string | undefined {
    const owner = this.#imported.get(importPath) ?? this.get(importPath).proto;
    return owner && `${owner.package}.${name}`;
  }

  /** What a type is defined as, in the end. That is a name only if the source does not declare it. */
  underlying(type: GoType): GoType {
    for (let depth = 0; depth < maxDefinitionDepth; depth++) {
      const declaration = type.form === "name" && this.declarationOf(type);
      if (!declaration) return type;
      type = declaration.type;
    }
    return { form: "other" };
  }

  /** The types that a struct embeds, at any depth. Their methods become the struct's own. */
  embeddedIn(type: GoType, found = new Map<string, GoName>()): GoName[] {
    const struct = this.underlying(type);
    for (const field of struct.form === "struct" ? struct.fields : []) {
      const inner = withoutPointer(field.type);
      if (!field.embedded || inner.form !== "name" || found.has(goNameOf(inner))) continue;
      found.set(goNameOf(inner), inner);
      this.embeddedIn(inner, found);
    }
    return [...found.values()];
  }

  /** Whether the source declares one of these methods on the type itself. */
  declares(type: GoName, ...methods: string[]): boolean {
    return methods.some((method) => this.get(type.importPath).methods.has(`${type.name}.${method}`));
  }

  /** Whether a type writes its own JSON, by its own method or that of a type which it embeds. */
  hasOwnJson(type: GoName): boolean {
    return [type, ...this.embeddedIn(type)]
      .map((each) => this.#withoutAliases(each))
      .some(
        (each) =>
          this.declares(each, ...jsonMethods) ||
          this.importedMessage(each)?.customJson ||
          goNameOf(each) === "time.Time",
      );
  }

  #withoutAliases(type: GoName, depth = 0): GoName {
    const { isAlias, type: target } = this.declarationOf(type) ?? {};
    return isAlias && target?.form === "name" && depth < maxDefinitionDepth
      ? this.#withoutAliases(target, depth + 1)
      : type;
  }

  /** Follows a name to the string or the struct literal behind it. */
  evaluate(value: GoValue): Exclude<GoValue, GoName> {
    for (let depth = 0; depth < maxDefinitionDepth; depth++) {
      if (typeof value !== "object" || value.form !== "name") return value;
      const { constants, variables } = this.get(value.importPath);
      value = constants.get(value.name)?.value ?? variables.get(value.name);
    }
    return undefined;
  }

  /** The string behind a value, if it is one. */
  textOf(value: GoValue): string | undefined {
    const result = this.evaluate(value);
    return typeof result === "string" ? result : undefined;
  }
}

export const goName = (importPath: string, name: string): GoName => ({ form: "name", importPath, name });

/** Such as `k8s.io/api/core/v1.Pod`, as Go's tools print it. */
export const goNameOf = ({ importPath, name }: GoName): string => `${importPath}.${name}`;
