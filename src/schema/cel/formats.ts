// Kubernetes' format library.
import { Optional } from "@marcbachmann/cel-js";
import { isLetterLabel } from "../../core/objects/names.js";
import { stringFormats } from "../formats/strings.js";
import { asPrefix, dnsLabel, labelValue, qualifiedName, subdomain, type TextRule } from "../metadata/names.js";
import { readText } from "./budget.js";
import { Opaque, type Library } from "./values.js";

const names: Record<string, TextRule> = {
  dns1123Label: dnsLabel,
  dns1123Subdomain: subdomain,
  dns1035Label: { test: isLetterLabel, message: `${dnsLabel.message}, and start with a letter` },
};

const rules: [string, TextRule][] = [
  ...Object.entries({ ...names, qualifiedName, labelValue }),
  ...Object.entries(names).map(([name, rule]): [string, TextRule] => [`${name}Prefix`, asPrefix(rule)]),
  ...(["uri", "uuid", "byte", "date", "datetime"] as const).map((name): [string, TextRule] => [
    name,
    { test: stringFormats[name], message: `invalid ${name === "byte" ? "base64" : name}` },
  ]),
];

const byName = new Map(rules.map(([name, rule]) => [name, new Opaque("kubernetes.NamedFormat", name, rule)]));

/** `format.dns1123Label()` and its like, and their method `validate`. */
export const formats: Library = {
  ...Object.fromEntries([...byName].map(([name, format]) => [`format.${name}`, () => format])),
  "format.named": (name) => Optional.of(byName.get(name)),
  validate: ({ parts }: Opaque<TextRule>, text) =>
    Optional.of(parts.test(readText(text)) ? undefined : [parts.message]),
};
