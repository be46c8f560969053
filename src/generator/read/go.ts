// The declarations of a Go package, as its files spell them.
import { parser } from "@lezer/go";

type Node = ReturnType<typeof parser.parse>["topNode"];

/** A declared name. A predeclared one, such as `string`, has the import path of the package that uses it. */
export interface GoName {
  form: "name";
  importPath: string;
  name: string;
}

export type GoType =
  | GoName
  | { form: "pointer" | "slice"; element: GoType }
  | { form: "map"; key: GoType; element: GoType }
  | { form: "struct"; fields: GoField[] }
  /** An interface, an array, a generic type, or text that does not parse. */
  | { form: "other" };

export interface GoField {
  /** For an embedded field, the name of its type. */
  name: string;
  embedded: boolean;
  type: GoType;
  tag: string;
  /** The comment lines above it. */
  comments: string[];
}

export interface GoDeclaration {
  type: GoType;
  /** Declared with `=`, and so the same type under another name. */
  isAlias: boolean;
  /** The two blocks of comment lines above it, where Kubernetes' generators look for markers. */
  comments: string[];
}

/** The value of a constant or a variable: a string, another name, or a struct literal. Undefined for any other. */
export type GoValue = string | GoName | { form: "literal"; fields: Map<string, GoValue> } | undefined;

/** A type that a package adds to a scheme. */
export interface GoRegistration {
  type: GoName;
  /** The arguments of `AddKnownTypeWithName`. Absent where the type is added under its own name. */
  named?: { groupVersion: GoValue; kind: GoValue };
}

export interface GoPackage {
  types: Map<string, GoDeclaration>;
  constants: Map<string, { typeName: string | undefined; value: GoValue }>;
  variables: Map<string, GoValue>;
  /** Each as `<type>.<method>`. */
  methods: Set<string>;
  registrations: GoRegistration[];
  /** The comment lines above the package clauses. */
  comments: string[];
}

/** Undefined for a literal with an escape that JSON lacks. */
function unquote(literal: string): string | undefined {
  if (literal.startsWith("`")) return literal.slice(1, -1);
  try {
    return JSON.parse(literal) as string;
  } catch {
    return undefined;
  }
}

/** A declaration holds its specs directly, or in a parenthesised list. */
const specsOf = (declaration: Node, type: string): Node[] =>
  (declaration.getChild("SpecList") ?? declaration).getChildren(type);

const argumentsOf = (call: Node): Node[] => call.getChild("Arguments")?.getChildren("Expr") ?? [];

/** Reads the parts of one file's syntax tree. */
class GoFile {
  readonly root: Node;
  readonly #source: string;
  readonly #importPath: string;
  /** Import paths, by the name that the file knows them by. */
  readonly #imports = new Map<string, string>();

  constructor(importPath: string, source: string) {
    this.root = parser.parse(source).topNode;
    this.#source = source;
    this.#importPath = importPath;
    for (const spec of this.specs("Import")) {
      const path = unquote(this.text(spec.getChild("String"))) ?? "";
      this.#imports.set(this.text(spec.getChild("DefName")) || path.split("/").at(-1)!, path);
    }
  }

  specs(sort: "Import" | "Type" | "Const" | "Var"): Node[] {
    return this.root.getChildren(`${sort}Decl`).flatMap((node) => specsOf(node, `${sort}Spec`));
  }

  text(node: Node | null | undefined): string {
    return node ? this.#source.slice(node.from, node.to) : "";
  }

  /** The comment lines between a node and the one before it, up to `maxBlocks` blocks that empty lines separate. */
  commentsAbove(node: Node, maxBlocks = Infinity): string[] {
    const lines: string[] = [];
    let blocks = 1;
    for (let below = node, above = node.prevSibling; above?.name.endsWith("Comment"); above = above.prevSibling) {
      if (/\n\s*\n/.test(this.#source.slice(above.to, below.from)) && ++blocks > maxBlocks) break;
      const startsLine = this.#source.slice(this.#source.lastIndexOf("\n", above.from) + 1, above.from).trim() === "";
      if (above.name === "LineComment" && startsLine) lines.unshift(this.text(above).slice(2).trim());
      below = above;
    }
    return lines;
  }

  /** Of `Name` or `package.Name`. */
  #nameOf(node: Node): GoName {
    if (!node.firstChild) return { form: "name", importPath: this.#importPath, name: this.text(node) };
    const qualifier = this.text(node.firstChild);
    return { form: "name", importPath: this.#imports.get(qualifier) ?? qualifier, name: this.text(node.lastChild) };
  }

  typeOf(node: Node | null): GoType {
    switch (node?.name) {
      case "TypeName":
      case "QualifiedType":
        return this.#nameOf(node);
      case "PointerType":
        return { form: "pointer", element: this.typeOf(node.lastChild) };
      case "SliceType":
        return { form: "slice", element: this.typeOf(node.lastChild) };
      case "MapType":
        return { form: "map", key: this.typeOf(node.getChild("Type")), element: this.typeOf(node.lastChild) };
      case "StructType": {
        const body = node.getChild("StructBody");
        if (!body || body.getChild("⚠")) return { form: "other" };
        return { form: "struct", fields: body.getChildren("FieldDecl").flatMap((each) => this.#fieldsOf(each)) };
      }
      default:
        return { form: "other" };
    }
  }

  /** One line may declare several fields, as in `X, Y int`. */
  #fieldsOf(node: Node): GoField[] {
    const type = this.typeOf(node.getChild("Type"));
    const common = { tag: unquote(this.text(node.getChild("String"))) ?? "", comments: this.commentsAbove(node) };
    const names = node.getChildren("FieldName");
    if (names.length > 0) return names.map((name) => ({ name: this.text(name), embedded: false, type, ...common }));
    const name = type.form === "name" ? type.name : this.text(node.getChild("Type"));
    return [{ name, embedded: true, type: node.getChild("*") ? { form: "pointer", element: type } : type, ...common }];
  }

  valueOf(node: Node | null | undefined): GoValue {
    switch (node?.name) {
      case "String":
        return unquote(this.text(node));
      case "VariableName":
      case "SelectorExpr":
        return this.#nameOf(node);
      case "TypedLiteral": {
        const elements = node.getChild("LiteralValue")?.getChildren("Element") ?? [];
        const fields = elements.map((each) => [this.text(each.getChild("Key")), this.valueOf(each.lastChild)] as const);
        return { form: "literal", fields: new Map(fields) };
      }
      default:
        return undefined;
    }
  }

  /** The type in `&T{}` or `new(T)`. */
  #typeMadeBy(node: Node | undefined): GoName | undefined {
    const [isNew, argument] = [this.text(node?.firstChild) === "new", node && argumentsOf(node)[0]];
    if (isNew && argument) return this.#nameOf(argument);
    const type = this.typeOf(node?.getChild("TypedLiteral")?.firstChild ?? null);
    return type.form === "name" ? type : undefined;
  }

  /** Of `groupVersion.WithKind(kind)`, or of a GroupVersionKind as a literal. */
  #kindIn(node: Node | undefined): NonNullable<GoRegistration["named"]> {
    const method = node?.getChild("SelectorExpr");
    if (this.text(method?.lastChild) === "WithKind")
      return { groupVersion: this.valueOf(method!.firstChild), kind: this.valueOf(argumentsOf(node!)[0]) };
    const value = this.valueOf(node);
    return {
      groupVersion: value,
      kind: typeof value === "object" && value.form === "literal" ? value.fields.get("Kind") : undefined,
    };
  }

  /** Types often reach `AddKnownTypes` through a variable, so every type that such a file makes counts as added. */
  registrations(): GoRegistration[] {
    const found: GoRegistration[] = [];
    if (!/\.(AddKnownType|Register\()/.test(this.#source)) return found;
    this.root.cursor().iterate(({ name, node }) => {
      if (name !== "CallExpr" && name !== "UnaryExp") return true;
      const isNamed = this.text(node.getChild("SelectorExpr")?.lastChild) === "AddKnownTypeWithName";
      const [kind, object] = argumentsOf(node);
      const type = this.#typeMadeBy(isNamed ? object : node);
      if (type) found.push({ type, ...(isNamed && { named: this.#kindIn(kind) }) });
      return !isNamed;
    });
    return found;
  }
}

function readFile(file: GoFile, into: GoPackage): void {
  const clause = file.root.getChild("PackageClause");
  if (clause) into.comments.push(...file.commentsAbove(clause));
  into.registrations.push(...file.registrations());

  for (const spec of file.specs("Type")) {
    const name = file.text(spec.getChild("DefName"));
    // Of two declarations under different build tags, the first serves.
    if (into.types.has(name)) continue;
    into.types.set(name, {
      type: file.typeOf(spec.lastChild),
      isAlias: spec.getChild("=") !== null,
      comments: file.commentsAbove(spec.parent!.name === "SpecList" ? spec : spec.parent!, 2),
    });
  }

  // In `A, B = "a", "b"`, only the first name is read.
  const valueIn = (spec: Node): Node | null => spec.getChild("Expr", "=");
  for (const spec of file.specs("Const")) {
    // The type stands before the `=`, or around the value: `Name = Type("value")`.
    const call = spec.getChild("CallExpr");
    into.constants.set(file.text(spec.getChild("DefName")), {
      typeName: file.text(spec.getChild("TypeName") ?? call?.getChild("VariableName")) || undefined,
      value: file.valueOf(call ? call.getChild("Arguments")?.getChild("String") : valueIn(spec)),
    });
  }
  for (const spec of file.specs("Var")) {
    into.variables.set(file.text(spec.getChild("DefName")), file.valueOf(valueIn(spec)));
  }

  for (const method of file.root.getChildren("MethodDecl")) {
    const receiver = method.getChild("Parameters")?.getChild("Parameter");
    const typeName = (receiver?.getChild("PointerType") ?? receiver)?.getChild("TypeName");
    into.methods.add(`${file.text(typeName)}.${file.text(method.getChild("FieldName"))}`);
  }
}

/** Reads one package from the text of its files. */
export function readGoPackage(importPath: string, sources: string[]): GoPackage {
  const result: GoPackage = {
    types: new Map(),
    constants: new Map(),
    variables: new Map(),
    methods: new Set(),
    registrations: [],
    comments: [],
  };
  for (const source of sources) readFile(new GoFile(importPath, source), result);
  return result;
}

/**
 * The comma-separated parts of one key of a struct tag; undefined if the tag lacks the key. Like Go's
 * `StructTag.Lookup`, it stops at the first pair that is malformed.
 */
export function tagParts(tag: string, key: "json" | "protobuf"): string[] | undefined {
  const pair = [...tag.matchAll(/ *([^\s:"]+):("(?:[^"\\]|\\.)*")/gy)].find(([, name]) => name === key);
  return pair && unquote(pair[2]!)?.split(",");
}
