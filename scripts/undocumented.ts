// Finds what a user of the package can reach, but gets no description for in a hover.
import { relative, resolve } from "node:path";
import * as ast from "typescript/ast";
import { API, SymbolFlags, type Project, type Symbol } from "typescript/sync";

export interface Undocumented {
  file: string;
  line: number;
  /** Such as `Client` or `Client.close`. */
  name: string;
}

type Named = ast.Node & { name?: ast.Node };

const isMember = (node: ast.Node): boolean =>
  ast.isPropertySignatureDeclaration(node) ||
  ast.isMethodSignatureDeclaration(node) ||
  ast.isPropertyDeclaration(node) ||
  ast.isMethodDeclaration(node) ||
  ast.isGetAccessorDeclaration(node) ||
  ast.isPropertyAssignment(node) ||
  ast.isShorthandPropertyAssignment(node);

const hasModifier = (node: ast.Node, kind: ast.SyntaxKind): boolean =>
  node.getModifiers()?.some((modifier) => modifier.kind === kind) ?? false;

const isPrivate = (node: Named): boolean =>
  hasModifier(node, ast.SyntaxKind.PrivateKeyword) || node.name?.kind === ast.SyntaxKind.PrivateIdentifier;

/** An override inherits its description. A hover shows a one-line type whole, under its owner's description. */
const needsDescription = (member: ast.Node): boolean =>
  !hasModifier(member, ast.SyntaxKind.OverrideKeyword) &&
  !(ast.isTypeLiteralNode(member.parent) && !member.parent.getText().includes("\n"));

/** The children of a node that show in its type: no bodies, default values or conditions. */
function visibleParts(node: ast.Node): (ast.Node | undefined)[] {
  if (ast.isConditionalTypeNode(node)) return [node.trueType, node.falseType];
  if (ast.isVariableDeclaration(node) || ast.isPropertyDeclaration(node)) return [node.type ?? node.initializer];
  if (ast.isParameterDeclaration(node) || ast.isAsExpression(node)) return [node.type];
  const { body } = node as { body?: ast.Node };
  return [...node.childrenIter()].filter((child) => child !== body);
}

/** The name by which a node refers to another declaration. */
function referenceIn(node: ast.Node): ast.Node | undefined {
  if (ast.isTypeReferenceNode(node)) return node.typeName;
  if (ast.isExpressionWithTypeArguments(node)) return node.expression;
  if (ast.isTypeQueryNode(node)) return node.exprName;
  return undefined;
}

function qualifiedName(node: Named): string {
  const outer = node.parent ? qualifiedName(node.parent) : "";
  return [outer, node.name?.getText()].filter(Boolean).join(".");
}

function search({ checker, program }: Project, entryPoints: string[], folder: string): Undocumented[] {
  const found = new Map<Symbol, Undocumented>();
  const visited = new Set<Symbol>();

  const original = (symbol: Symbol): Symbol =>
    symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;

  const declarationsOf = (symbol: Symbol): ast.Node[] =>
    symbol.declarations
      .flatMap((handle) => handle.resolve() ?? [])
      .filter((node) => !relative(folder, node.getSourceFile().fileName).startsWith(".."))
      .filter((node) => !checker.isImplementationOfOverload(node));

  function check(symbol: Symbol | undefined, node: ast.Node | undefined): void {
    if (!symbol || !node || checker.getDocumentationCommentOfSymbol(symbol).trim()) return;
    const source = node.getSourceFile();
    const line = source.getLineAndCharacterOfPosition(node.getStart()).line + 1;
    if (!found.has(symbol))
      found.set(symbol, { file: relative(".", source.fileName), line, name: qualifiedName(node) });
  }

  function visitSymbol(symbol: Symbol): void {
    if (visited.has(symbol)) return;
    visited.add(symbol);
    declarationsOf(symbol).forEach(visitNode);
  }

  function visitNode(node: Named | undefined): void {
    if (!node || isPrivate(node)) return;
    if (isMember(node) && needsDescription(node)) check(checker.getSymbolOfNode(node), node);
    const reference = referenceIn(node);
    const target = reference && checker.getSymbolAtLocation(reference);
    if (target) visitSymbol(original(target));
    visibleParts(node).forEach(visitNode);
  }

  for (const path of entryPoints) {
    const module = checker.getSymbolAtLocation(program.getSourceFile(resolve(path))!)!;
    for (const symbol of checker.getExportsOfModule(module).map(original)) {
      check(symbol, declarationsOf(symbol)[0]);
      visitSymbol(symbol);
    }
  }
  return [...found.values()];
}

/**
 * Lists the exports of the entry points that lack JSDoc, and the fields and methods that lack it in every type that
 * those exports mention. Only declarations under `folder` count.
 */
export function findUndocumented(tsconfig: string, entryPoints: string[], folder: string): Undocumented[] {
  const api = new API({ cwd: process.cwd() });
  try {
    const project = api.createSnapshot({ openProjects: [resolve(tsconfig)] }).getProjects()[0]!;
    return search(project, entryPoints, resolve(folder)).sort(
      (a, b) => a.file.localeCompare(b.file) || a.line - b.line,
    );
  } finally {
    api.close();
  }
}
