import { KubewireError } from "../runtime/errors.js";
import type { Schema } from "./types.js";

/** The formats that older servers ignore, with the minor release that first checks each. */
const firstChecked: Record<string, number> = { k8sshortname: 35, k8slongname: 35, int32: 36, float: 36 };

/** The formats that a release such as `1.34` or `v1.34.3` does not check yet. */
export function formatsIgnoredBy(release: string): string[] {
  const minor = /^v?1\.(\d+)(?:$|[.+-])/.exec(release)?.[1];
  if (!minor) throw new KubewireError(`expected a Kubernetes release such as 1.34, got ${JSON.stringify(release)}`);
  return Object.keys(firstChecked).filter((format) => +minor < firstChecked[format]!);
}

export function withoutFormats(schema: Schema, formats: string[]): Schema {
  const strip = (each: Schema): Schema => withoutFormats(each, formats);
  const { format, properties, additionalProperties: additional, items, allOf, anyOf, oneOf, not } = schema;
  return {
    ...schema,
    format: format && formats.includes(format.replaceAll("-", "")) ? undefined : format,
    properties: properties && Object.fromEntries(Object.entries(properties).map(([key, each]) => [key, strip(each)])),
    additionalProperties: typeof additional === "object" ? strip(additional) : additional,
    items: items && strip(items),
    allOf: allOf?.map(strip),
    anyOf: anyOf?.map(strip),
    oneOf: oneOf?.map(strip),
    not: not && strip(not),
  };
}
