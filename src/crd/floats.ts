import type { Paths } from "kubewire/runtime";
import type { Schema } from "../definitions/schema.js";
import { recordValuesOf } from "./objects.js";

/** Where an object's schema has the type `number`, as `floatsAt` takes it. */
export function floatPathsIn(schema: Schema): Paths {
  const values = recordValuesOf(schema);
  const children = values ? { "*": values } : (schema.properties ?? {});
  const entries = Object.entries(children).flatMap(([key, child]): [string, Paths[string]][] => {
    while (child.items) child = child.items;
    const below = child.type === "number" || floatPathsIn(child);
    return below === true || Object.keys(below).length > 0 ? [[key, below]] : [];
  });
  return Object.fromEntries(entries);
}
