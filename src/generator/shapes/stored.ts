import type { Declaration, Module, Type } from "../model/types.js";

/**
 * Gives kinds the type of their objects as the server returns them. For each struct that has defaults in or below it,
 * this adds one to the module in which those fields are required. The kinds' types must not be recursive.
 */
export function addStoredTypes({ path, declarations }: Module, kindNames: string[]): void {
  const byName = new Map<string, Declaration>(declarations.map((each) => [each.name, each]));
  const storedNames = new Map<string, string | undefined>();

  /** Undefined if no default changes the type. */
  function storedType(type: Type): Type | undefined {
    if (type.form === "reference") {
      const name = type.module === path ? storedName(type.name) : undefined;
      return name === undefined ? undefined : { ...type, name };
    }
    if (type.form !== "list" && type.form !== "map" && type.form !== "nullable") return undefined;
    const key = ({ list: "item", map: "value", nullable: "type" } as const)[type.form];
    const inner = storedType((type as unknown as Record<string, Type>)[key]!);
    return inner && { ...type, [key]: inner };
  }

  function declareStored(name: string): string | undefined {
    const struct = byName.get(name);
    if (struct?.form !== "struct") return undefined;
    const fields = struct.fields.flatMap((field) => {
      const [type, isFilled] = [storedType(field.type), field.default !== undefined];
      return type || isFilled
        ? { name: field.name, type: type ?? field.type, required: field.required || isFilled }
        : [];
    });
    if (fields.length === 0) return undefined;
    declarations.push({ form: "struct", name: `${name}_Stored`, fields, refines: name });
    return `${name}_Stored`;
  }

  function storedName(name: string): string | undefined {
    if (!storedNames.has(name)) storedNames.set(name, declareStored(name));
    return storedNames.get(name);
  }

  for (const name of kindNames) {
    const struct = byName.get(name);
    if (struct?.form === "struct") struct.kind!.stored = storedName(name);
  }
}
