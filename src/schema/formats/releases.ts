import { minorOf } from "../../core/objects/names.js";
import { mapSchema, type Schema } from "../../definitions/schema.js";

/** The formats that older servers ignore, with the minor release that first checks each. */
const firstChecked: Record<string, number> = { k8sshortname: 35, k8slongname: 35, int32: 36, float: 36 };

/** The formats that a release such as `1.34` or `v1.34.3` does not check yet. */
export function formatsIgnoredBy(release: string): string[] {
  const minor = minorOf(release);
  return Object.keys(firstChecked).filter((format) => minor < firstChecked[format]!);
}

export const withoutFormats = (schema: Schema, formats: string[]): Schema =>
  mapSchema(schema, (node) =>
    formats.includes(node.format?.replaceAll("-", "") ?? "") ? { ...node, format: undefined } : node,
  );
