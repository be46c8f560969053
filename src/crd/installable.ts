import { formatPath } from "kubewire/runtime";
import type { Schema } from "../definitions/schema.js";
import { crdFaults } from "../schema/crd-faults.js";
import { failAt, fieldAt } from "./json-schema.js";

/** Refuses a CEL rule that does not compile, or a default that does not fit. `path` names the field `depth` keys down. */
function refuseFaults(root: Schema, path: string, depth: number): void {
  const [fault] = crdFaults(root);
  if (!fault) return;
  const field = fieldAt(path, fault.keys.slice(depth));
  const isRule = field.keys[0] === "x-kubernetes-validations";
  const text = fault.keys.reduce<unknown>((node, key) => Reflect.get(Object(node), key), root);
  const subject = isRule ? `the ${field.keys.at(-1)} ${JSON.stringify(text)}` : `the ${formatPath(field.keys)}`;
  failAt(field.path)(
    `${subject} ${fault.message}; ${isRule ? "correct the rule" : "give a default that fits the schema"}`,
  );
}

/** Refuses the schema of a whole version, if the server would not install it. */
export const checkVersion = (root: Schema, name: string): void => refuseFaults(root, name, 0);

/** The same for one field, apart from what is around it. */
export const checkField = (field: Schema, path: string): void =>
  refuseFaults({ type: "object", properties: { field } }, path, 2);
