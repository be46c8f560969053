// What is sent for an object that is to be applied.
import { isRecord, KubewireError, toBase64, type Kind } from "kubewire/runtime";
import type { UntypedObject } from "../../core/objects/object-types.js";
import { refuseIfPartial } from "../../core/objects/partial.js";
import { mapValues } from "../../core/objects/values.js";

const isSecret = ({ apiVersion, kind }: Kind): boolean => kind === "Secret" && apiVersion === "v1";

/** Whether the object is a Secret with `stringData`. */
export const hasStringData = (kind: Kind, object: UntypedObject): boolean =>
  isSecret(kind) && isRecord(object["stringData"]);

/** The server would refuse these too, but its message quotes the value. */
function checkSecretValues(secret: UntypedObject): void {
  for (const field of ["data", "stringData"]) {
    const values = secret[field] ?? {};
    if (!isRecord(values)) throw new KubewireError(`a Secret's ${field} must be a map`);
    for (const [key, value] of Object.entries(values)) {
      if (typeof (value ?? "") === "string") continue;
      throw new KubewireError(`a Secret's ${field}[${JSON.stringify(key)}] must be a string`);
    }
  }
}

function base64Of(text: string): string {
  const bytes = new TextEncoder().encode(text);
  return toBase64(bytes, 0, bytes.length);
}

/** The server tracks only a Secret's `data`, so a key that was sent in `stringData` would never be removed. */
function withStringDataAsData(kind: Kind, secret: UntypedObject): UntypedObject {
  // Through the codec, which refuses what JSON cannot hold.
  const { stringData, data } = kind.fromJson(kind.toJson(secret)) as Record<string, Record<string, string | null>>;
  const encoded = mapValues(stringData!, (text) => base64Of(text ?? ""));
  return { ...secret, stringData: undefined, data: { ...data, ...encoded } };
}

/** The object as the server should get it. */
export function prepareForApply(kind: Kind, object: UntypedObject): UntypedObject {
  refuseIfPartial(object);
  if (isSecret(kind)) checkSecretValues(object);
  const prepared = hasStringData(kind, object) ? withStringDataAsData(kind, object) : object;
  // The server refuses `managedFields` here, and an object that was read has them.
  if (!prepared.metadata?.managedFields) return prepared;
  return { ...prepared, metadata: { ...prepared.metadata, managedFields: undefined } };
}
