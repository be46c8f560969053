// The expression that writes one field. Its value is the number of the object's keys that the field accounts for.
import { keyBits } from "kubewire/runtime";
import type { Context } from "./imports.js";
import { printInlinedWrite } from "./inlined.js";
import { codecName, type Layout } from "./layout.js";
import { member, quote } from "./syntax.js";

/** In a sparse message, a field is looked up only if its bit is in `keys`. */
export function printSparseWrite(layout: Layout, context: Context): string {
  if (layout.inline) return printWrite(layout, context);
  const mayBeSet = `keys & ${keyBits({ [layout.name]: true })}`;
  return layout.pointer || layout.collection
    ? `(${mayBeSet} && ${printWrite(layout, context)})`
    : printWrite(layout, context, `${mayBeSet} ? ${member("object", layout.name)} : undefined`);
}

export function printWrite(layout: Layout, context: Context, value = member("object", layout.name)): string {
  const { name, number, collection, element, scalar, pointer, inline } = layout;
  const { imports } = context;
  if (inline) return printInlinedWrite(layout, context);
  const write = scalar?.makeWriter
    ? `${imports.runtime(scalar.makeWriter)}(object, ${quote(name)})`
    : codecName("write", element, context);
  const needsDigits = (scalar?.exact || scalar?.takesDigits) && (!collection || collection === "List");
  const kept = needsDigits ? `, ${imports.runtime("exactDigits")}(object, ${quote(name)})` : "";
  if (scalar?.lazy) return `${write}(${number}, object)`;
  if (collection) {
    const takesNull = Boolean(element.form === "nullable" || scalar?.takesNull);
    return `${imports.runtime(`write${collection}`)}(${number}, ${value}, ${write}${takesNull || kept ? `, ${takesNull}` : ""}${kept})`;
  }
  return pointer
    ? `${imports.runtime("writeOptional")}(${number}, ${value}, ${write}${kept})`
    : `${write}(${number}, ${value}${kept})`;
}
