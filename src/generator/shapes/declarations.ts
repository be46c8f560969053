import type { Declaration, Module, Reference, Struct } from "../model/types.js";

/** The way to a nested type: the name of a kind or a definition, and then the keys below it. */
export type Path = [root: string, ...keys: string[]];

/** A nested type, which may occur at many paths. */
interface Shape {
  /** Its name is a placeholder until `finish`. */
  reference: Reference;
  /** Absent for a built-in type, which is imported. */
  declaration?: Declaration;
  /** Each occurrence, with the descriptions that it has there. */
  occurrences: { path: Path; declaration?: Declaration }[];
}

export const pascalCase = (text: string): string =>
  text.replace(/(?:^|[^A-Za-z\d]+)([A-Za-z\d]?)/g, (_, first: string) => first.toUpperCase());

/** Every type below a field repeats its name, so without a limit the output could grow with the square of the input. */
const nameOf = ([root, ...keys]: Path): string =>
  (root + keys.map((key) => pascalCase(key) || "Field").join("")).slice(0, 240);

/** The path with fewer steps first, then that with fewer letters, and then in alphabetical order. */
function comparePaths(a: Path, b: Path): number {
  if (a.length !== b.length) return a.length - b.length;
  const [one, other] = [a.join("."), b.join(".")];
  return one.length - other.length || (one < other ? -1 : Number(one > other));
}

/** Equal for two declarations that differ only in their names and descriptions. */
function identityOf(declaration: Declaration): string {
  if (declaration.form === "alias") return JSON.stringify(declaration.type);
  const fields = declaration.fields.map((field) => [field.name, field.type, field.required, field.default]);
  return JSON.stringify([fields, declaration.rest, declaration.variants]);
}

/** Where the occurrences of a shape disagree, each text says which path it is about. */
function joinDescriptions(described: { path: Path; text: string | undefined }[]): string | undefined {
  const firstPaths = new Map<string, Path>();
  for (const { path, text } of described) if (text && !firstPaths.has(text)) firstPaths.set(text, path);
  if (firstPaths.size <= 1) return [...firstPaths.keys()][0];
  return [...firstPaths].map(([text, path]) => `In \`${path.join(".")}\`: ${text}`).join("\n\n");
}

function mergeDescriptions({ declaration, occurrences }: Shape): void {
  if (declaration?.form !== "struct" || occurrences.length === 1) return;
  const joined = (textIn: (struct: Struct) => string | undefined): string | undefined =>
    joinDescriptions(occurrences.map((each) => ({ path: each.path, text: textIn(each.declaration as Struct) })));
  declaration.description = joined((struct) => struct.description);
  declaration.fields.forEach((field, index) => {
    field.description = joined((struct) => struct.fields[index]!.description);
  });
}

/**
 * Collects one module's types. A nested type is declared once, however often it occurs, and is named after the
 * shortest path to it, such as `WidgetSpecPorts`.
 */
export class Declarations {
  readonly #module: Module;
  /** How often each name has been asked for. */
  readonly #uses = new Map<string, number>();
  readonly #shapes = new Map<string, Shape>();

  constructor(path: string) {
    this.#module = { path, declarations: [] };
  }

  /** The first to ask for a name gets it, and the next `Name_2`. No other name holds an underscore. */
  claim(text: string): string {
    const name = pascalCase(text);
    const uses = (this.#uses.get(name) ?? 0) + 1;
    this.#uses.set(name, uses);
    return uses === 1 ? name : `${name}_${uses}`;
  }

  isClaimed(text: string): boolean {
    return this.#uses.has(pascalCase(text));
  }

  reference(name: string): Reference {
    return { form: "reference", module: this.#module.path, name };
  }

  /** Adds a declaration whose name has been claimed. */
  add(declaration: Declaration): void {
    this.#module.declarations.push(declaration);
  }

  /** Adds a nested type, unless an equal one is there. The reference gets its real name in `finish`. */
  addNested(declaration: Declaration, path: Path): Reference {
    const placeholder = this.reference(`#${this.#shapes.size}`);
    const shape = this.#shapeFor(identityOf(declaration), { reference: placeholder, declaration, occurrences: [] });
    shape.occurrences.push({ path, declaration });
    return shape.reference;
  }

  /** Notes that a built-in type stands at a path, so that the path has a name like any other. */
  addBuiltIn(reference: Reference, path: Path): Reference {
    this.#shapeFor(`${reference.module}.${reference.name}`, { reference, occurrences: [] }).occurrences.push({ path });
    return reference;
  }

  #shapeFor(identity: string, fresh: Shape): Shape {
    return this.#shapes.get(identity) ?? this.#shapes.set(identity, fresh).get(identity)!;
  }

  /** Names the nested types, and gives the module. */
  finish(): Module {
    const namings = [...this.#shapes.values()].flatMap((shape) => {
      shape.occurrences.sort((a, b) => comparePaths(a.path, b.path));
      mergeDescriptions(shape);
      return namedPaths(shape).map((path, index) => ({ shape, path, isFirst: index === 0 }));
    });
    for (const { shape, path, isFirst } of namings.sort((a, b) => comparePaths(a.path, b.path))) {
      const name = this.claim(nameOf(path));
      const { reference, declaration } = shape;
      if (declaration && isFirst) {
        declaration.name = reference.name = name;
        this.add(declaration);
      } else this.add({ form: "alias", name, type: reference, isSecondName: declaration !== undefined });
    }
    // In the order of their names, a kind's types follow the kind, and a change to a CRD makes a small diff.
    this.#module.declarations.sort((a, b) => (a.name < b.name ? -1 : 1));
    return this.#module;
  }
}

/**
 * The paths that give a shape a name, shortest first. Each kind that holds the shape names it, so that no name depends
 * on which other CRDs are in the input. A kind's own fields, such as `spec` and `status`, always have names.
 */
function namedPaths({ occurrences }: Shape): Path[] {
  const roots = new Set<string>();
  return occurrences
    .map(({ path }) => path)
    .filter(([root, ...keys]) => {
      const isFirstInRoot = !roots.has(root);
      roots.add(root);
      return isFirstInRoot || keys.length === 1;
    });
}
