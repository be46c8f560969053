import { parser } from "@lezer/go";
import { GeneratorError } from "../error.js";

type Node = ReturnType<typeof parser.parse>["topNode"];

/** A type's name; `importPath` is undefined within the package. */
export interface GoName {
  importPath: string | undefined;
  name: string;
}

export interface GoField {
  /** Undefined for an embedded field. */
  name: string | undefined;
  /** The type, or for a pointer, a slice or a map, that of what it holds. */
  element: GoName | undefined;
  pointer: boolean;
  tag: string;
  /** The comment lines above it. */
  comments: string[];
}

export type GoType = { comments: string[] } & (
  | { form: "struct"; fields: GoField[] }
  | { form: "slice"; element: GoName | undefined }
  /** Defined as another type. */
  | ({ form: "named" } & GoName)
);

export interface GoConstant {
  typeName: string | undefined;
  /** Undefined unless it is a string literal. */
  value: string | undefined;
}

export interface GoPackage {
  types: Map<string, GoType>;
  constants: Map<string, GoConstant>;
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

  /** The comment lines between a node and the one before it. */
  function commentsAbove(node: Node): string[] {
    const lines: string[] = [];
    for (let above = node.prevSibling; above?.name.endsWith("Comment"); above = above.prevSibling) {
      if (above.name === "LineComment" && startsLine(above)) lines.unshift(text(above).slice(2).trim());
    }
    return lines;
  }

  function elementOf(type: Node | null): GoName | undefined {
    if (type?.name === "TypeName") return { importPath: undefined, name: text(type) };
    if (type?.name === "QualifiedType")
      return { importPath: imports.get(text(type.firstChild)), name: text(type.lastChild) };
    return type && /^(Pointer|Slice|Map)Type$/.test(type.name) ? elementOf(type.lastChild) : undefined;
  }

  function readFields(body: Node): GoField[] {
    const fault = body.getChild("⚠");
    if (fault) throw new GeneratorError(`${path}: cannot parse the struct at offset ${fault.from}`);
    return body.getChildren("FieldDecl").flatMap((node) => {
      const tag = node.getChild("String");
      const names = node.getChildren("FieldName").map(text);
      return (names.length > 0 ? names : [undefined]).map((name) => ({
        name,
        element: elementOf(tag ? tag.prevSibling : node.lastChild),
        pointer: Boolean(node.getChild("PointerType") ?? node.getChild("*")),
        tag: tag ? unquote(text(tag)) : "",
        comments: commentsAbove(node),
      }));
    });
  }

  for (const declaration of root.getChildren("TypeDecl")) {
    for (const spec of specsOf(declaration, "TypeSpec")) {
      const [name, type] = [text(spec.getChild("DefName")), spec.lastChild!];
      // Of two declarations under different build tags, the first serves.
      if (into.types.has(name)) continue;
      const [comments, element] = [
        commentsAbove(declaration.getChild("SpecList") ? spec : declaration),
        elementOf(type),
      ];
      if (type.name === "StructType")
        into.types.set(name, { form: "struct", comments, fields: readFields(type.getChild("StructBody")!) });
      else if (type.name === "SliceType") into.types.set(name, { form: "slice", comments, element });
      else if (/^(TypeName|QualifiedType)$/.test(type.name))
        into.types.set(name, { form: "named", comments, ...element! });
    }
  }

  for (const spec of root.getChildren("ConstDecl").flatMap((node) => specsOf(node, "ConstSpec"))) {
    // The type stands before the `=`, or around the value: `Name = Type("value")`.
    const call = spec.getChild("CallExpr");
    const literal = text((call?.getChild("Arguments") ?? spec).getChild("String"));
    into.constants.set(text(spec.getChild("DefName")), {
      typeName: text(spec.getChild("TypeName") ?? call?.getChild("VariableName")) || undefined,
      value: /^"[^\\]*"$/.test(literal) ? unquote(literal) : undefined,
    });
  }

  for (const method of root.getChildren("MethodDecl")) {
    if (text(method.getChild("FieldName")) !== "MarshalJSON") continue;
    const receiver = method.getChild("Parameters")!.getChild("Parameter")!;
    into.marshallers.add(text((receiver.getChild("PointerType") ?? receiver).getChild("TypeName")));
  }
}

/** The type declarations of one Go package, from its files by path. */
export function readGoPackage(files: [path: string, source: string][]): GoPackage {
  const result: GoPackage = { types: new Map(), constants: new Map(), marshallers: new Set() };
  for (const [path, source] of files) readFile(path, source, result);
  return result;
}

/** The comma-separated parts of one key of a struct tag; undefined if the tag lacks the key. */
export function tagParts(tag: string, key: "json" | "protobuf"): string[] | undefined {
  return new RegExp(`(?:^|\\s)${key}:"([^"]*)"`).exec(tag)?.[1]!.split(",");
}
