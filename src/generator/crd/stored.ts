import type { Module, Struct, Type } from "../model/types.js";

/**
 * Adds to a module, for each struct that has defaults in or below it, one in which those fields are required. Returns a
 * function that gives its name.
 */
export function storedTypes({ declarations }: Module): (name: string) => string | undefined {
  const structs = new Map(declarations.map((each) => [each.name, each as Struct]));

  /** Undefined if no default changes the type. */
  function storedType(type: Type): Type | undefined {
    if (type.form === "reference") {
      const name = type.module === "meta/v1" ? undefined : storedName(type.name);
      return name === undefined ? undefined : { ...type, name };
    }
    if (type.form !== "list" && type.form !== "map" && type.form !== "nullable") return undefined;
    const key = ({ list: "item", map: "value", nullable: "type" } as const)[type.form];
    const inner = storedType((type as unknown as Record<string, Type>)[key]!);
    return inner && { ...type, [key]: inner };
  }

  // Each struct of a CRD is used in one place, so none is visited twice.
  function storedName(name: string): string | undefined {
    const fields = structs.get(name)!.fields.flatMap((field) => {
      const [type, isFilled] = [storedType(field.type), field.default !== undefined];
      return type || isFilled
        ? { name: field.name, type: type ?? field.type, required: field.required || isFilled }
        : [];
    });
    if (fields.length === 0) return undefined;
    declarations.push({ form: "struct", name: `${name}_Stored`, fields, refines: name });
    return `${name}_Stored`;
  }

  return storedName;
}
