import { parser } from "@lezer/go";
import { GeneratorError } from "../error.js";

type Node = ReturnType<typeof parser.parse>["topNode"];

export interface GoField {
  /** Undefined for an embedded field. */
  name: string | undefined;
  /** The type's last identifier, if it is a plain or qualified name. */
  typeName: string | undefined;
  pointer: boolean;
  tag: string;
  /** The comment lines above it. */
  comments: string[];
}

export type GoType =
  | { form: "struct"; fields: GoField[] }
  | { form: "slice" }
  /** Defined as another type; `importPath` is undefined within the package. */
  | { form: "named"; importPath: string | undefined; name: string };

export interface GoPackage {
  types: Map<string, GoType>;
  stringConstants: Map<string, string>;
  /** Types with a MarshalJSON method. */
  marshallers: Set<string>;
}

const unquote = (literal: string): string => (literal.startsWith("`") ? literal.slice(1, -1) : JSON.parse(literal));

/** A declaration holds its specs directly, or in a parenthesised list. */
const specsOf = (declaration: Node, type: string): Node[] =>
  (declaration.getChild("SpecList") ?? declaration).getChildren(type);

function readFile(path: string, source: string, into: GoPackage): void {
  const root = parser.parse(source).topNode;
  const text = (node: Node | null | undefined): string => (node ? source.slice(node.from, node.to) : "");
  const startsLine = (node: Node): boolean =>
    source.slice(source.lastIndexOf("\n", node.from) + 1, node.from).trim() === "";

  const imports = new Map<string, string>();
  for (const spec of root.getChildren("ImportDecl").flatMap((node) => specsOf(node, "ImportSpec"))) {
    const importPath = unquote(text(spec.getChild("String")));
    imports.set(text(spec.getChild("DefName")) || importPath.split("/").at(-1)!, importPath);
  }

  function readFields(body: Node): GoField[] {
    const fields: GoField[] = [];
    let comments: string[] = [];
    for (let node = body.firstChild; node; node = node.nextSibling) {
      if (node.type.isError) throw new GeneratorError(`${path}: cannot parse the struct at offset ${node.from}`);
      if (node.name === "LineComment" && startsLine(node)) comments.push(text(node).slice(2).trim());
      if (node.name !== "FieldDecl") continue;
      const tag = node.getChild("String");
      const names = node.getChildren("FieldName").map(text);
      for (const name of names.length > 0 ? names : [undefined]) {
        fields.push({
          name,
          typeName: text((node.getChild("QualifiedType") ?? node).getChild("TypeName")) || undefined,
          pointer: Boolean(node.getChild("PointerType") ?? node.getChild("*")),
          tag: tag ? unquote(text(tag)) : "",
          comments,
        });
      }
      comments = [];
    }
    return fields;
  }

  for (const spec of root.getChildren("TypeDecl").flatMap((node) => specsOf(node, "TypeSpec"))) {
    const name = text(spec.getChild("DefName"));
    const type = spec.lastChild!;
    // Of two declarations under different build tags, the first serves.
    if (into.types.has(name)) continue;
    if (type.name === "StructType")
      into.types.set(name, { form: "struct", fields: readFields(type.getChild("StructBody")!) });
    else if (type.name === "SliceType") into.types.set(name, { form: "slice" });
    else if (type.name === "TypeName") into.types.set(name, { form: "named", importPath: undefined, name: text(type) });
    else if (type.name === "QualifiedType") {
      into.types.set(name, {
        form: "named",
        importPath: imports.get(text(type.firstChild)),
        name: text(type.lastChild),
      });
    }
  }

  for (const spec of root.getChildren("ConstDecl").flatMap((node) => specsOf(node, "ConstSpec"))) {
    const value = text(spec.getChild("String"));
    if (/^"[^\\]*"$/.test(value)) into.stringConstants.set(text(spec.getChild("DefName")), unquote(value));
  }

  for (const method of root.getChildren("MethodDecl")) {
    if (text(method.getChild("FieldName")) !== "MarshalJSON") continue;
    const receiver = method.getChild("Parameters")!.getChild("Parameter")!;
    into.marshallers.add(text((receiver.getChild("PointerType") ?? receiver).getChild("TypeName")));
  }
}

/** The type declarations of one Go package, from its files by path. */
export function readGoPackage(files: [path: string, source: string][]): GoPackage {
  const result: GoPackage = { types: new Map(), stringConstants: new Map(), marshallers: new Set() };
  for (const [path, source] of files) readFile(path, source, result);
  return result;
}

/** The comma-separated parts of one key of a struct tag; undefined if the tag lacks the key. */
export function tagParts(tag: string, key: "json" | "protobuf"): string[] | undefined {
  return new RegExp(`(?:^|\\s)${key}:"([^"]*)"`).exec(tag)?.[1]!.split(",");
}
