import { isDeepStrictEqual } from "node:util";
import { isRecord, KubewireError, typeName, type Fields, type ProtobufKind } from "kubewire/runtime";
import { isConflict, isNotFound } from "../../client/errors.js";
import { keyOf } from "../../core/names.js";
import type { ResourceWith, StoredObject } from "../../core/object-types.js";
import { appliedStatus } from "./applied-fields.js";
import { handleFor, type Writer } from "./writer.js";
import type { StatusOptions } from "./types.js";

type WithStatus = StoredObject & { status?: Fields };

/** How often to write again when others keep changing the rest of the object. */
const maxAttempts = 5;

const fieldOf = (schema: unknown, name: string): unknown =>
  (schema as { properties?: Fields } | undefined)?.properties?.[name];

/** A custom kind has a schema to ask. A built-in kind's encoder refuses a field that the kind lacks. */
export function hasObservedGeneration(kind: ResourceWith): boolean {
  if (!("toProtobuf" in kind)) {
    return fieldOf(fieldOf((kind as { schema?: unknown }).schema, "status"), "observedGeneration") !== undefined;
  }
  try {
    return Boolean((kind as unknown as ProtobufKind).toProtobuf({ status: { observedGeneration: 1 } }));
  } catch {
    return false;
  }
}

function changesNothing(object: WithStatus, status: Fields, { source, fieldManager }: Writer): boolean {
  // Through the codec, so that it is what would be sent: no `undefined`, and times in the server's form.
  const { status: wanted } = source.kind.fromJson(source.kind.toJson({ status })) as WithStatus;
  return (
    isDeepStrictEqual(wanted, object.status ?? {}) || isDeepStrictEqual(wanted, appliedStatus(object, fieldManager))
  );
}

/** Gives the object as it is afterwards, or undefined if it is gone. */
async function writeStatus(writer: Writer, object: WithStatus, status: Fields): Promise<WithStatus | undefined> {
  const { ownWrites, fieldManager, signal } = writer;
  const { name, uid } = object.metadata;
  const handle = handleFor(writer.client, writer.source.kind, object.metadata.namespace);
  for (let base = object, attempt = 1; ; attempt++) {
    const { resourceVersion } = base.metadata;
    try {
      return await ownWrites.track(keyOf(object), async () => ({
        base: resourceVersion,
        result: await handle.status.apply(
          { metadata: { name, resourceVersion }, status },
          { fieldManager, force: true, signal },
        ),
      }));
    } catch (error) {
      if (!isConflict(error) && !isNotFound(error)) throw error;
      const live = (await handle.getIfExists(name, { signal })) as WithStatus | undefined;
      if (live?.metadata.uid !== uid) return undefined;
      // The new status may be made from the old, so it must not overwrite one that the reconcile has not seen.
      if (isNotFound(error) || attempt === maxAttempts || !isDeepStrictEqual(live.status, object.status)) throw error;
      base = live;
    }
  }
}

/** The `setStatus` of one reconcile. */
export function statusSetter(
  writer: Writer,
  object: StoredObject,
): (status: unknown, options?: StatusOptions) => Promise<void> {
  let current: WithStatus | undefined = object;
  let lastCall: Promise<unknown> | undefined;

  async function set(given: unknown, options: StatusOptions): Promise<void> {
    const { kind } = writer.source;
    if (!("status" in kind.subresources)) throw new KubewireError(`${kind.kind} has no status subresource`);
    if (!isRecord(given)) throw new KubewireError(`setStatus takes an object, got ${typeName(given)}`);
    if (!current) return;
    // A kind from discovery has no schema, but its objects may show the field.
    const {
      observedGeneration: isFilled = writer.hasObservedGeneration || "observedGeneration" in (current.status ?? {}),
    } = options;
    const { generation } = object.metadata;
    const status = isFilled && generation !== undefined ? { ...given, observedGeneration: generation } : given;
    if (!changesNothing(current, status, writer)) current = await writeStatus(writer, current, status);
  }

  // One after another, since each builds on the version that the last one made.
  return (status, options = {}) => {
    const next = (): Promise<void> => set(status, options);
    return (lastCall = lastCall ? lastCall.then(next, next) : next());
  };
}
