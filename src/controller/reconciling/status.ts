import { isDeepStrictEqual } from "node:util";
import { isRecord, KubewireError, typeName, type Fields, type ProtobufKind } from "kubewire/runtime";
import { isConflict, isNotFound } from "../../client/errors.js";
import type { ResourceClient } from "../../client/resources/handle-types.js";
import { keyOf } from "../../core/objects/names.js";
import type { ResourceWith, StoredObject, UntypedResource } from "../../core/objects/object-types.js";
import { appliedStatus, emptiedStatus, type WithStatus } from "./applied-fields.js";
import type { Written } from "./own-writes.js";
import type { StatusOptions } from "./types.js";
import { handleFor, type Writer } from "./writer.js";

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

type Send = (base: WithStatus, handle: ResourceClient<UntypedResource>["status"]) => Promise<StoredObject>;

/** `send` must carry its base's version. Gives the object as it is afterwards, or undefined if it is gone. */
async function writeStatus(writer: Writer, object: WithStatus, send: Send): Promise<WithStatus | undefined> {
  const { name, namespace, uid } = object.metadata;
  const handle = handleFor(writer.client, writer.source.kind, namespace);
  for (let base = object, attempt = 1; ; attempt++) {
    try {
      const write = async (): Promise<Written> => ({
        base: base.metadata.resourceVersion,
        result: await send(base, handle.status),
      });
      return await writer.ownWrites.track(keyOf(object), write);
    } catch (error) {
      if (!isConflict(error) && !isNotFound(error)) throw error;
      const live = (await handle.getIfExists(name, { signal: writer.signal })) as WithStatus | undefined;
      if (live?.metadata.uid !== uid) return undefined;
      // The new status may be made from the old, so it must not overwrite one that the reconcile has not seen.
      if (isNotFound(error) || attempt === maxAttempts || !isDeepStrictEqual(live.status, object.status)) throw error;
      base = live;
    }
  }
}

async function applyStatus(writer: Writer, object: WithStatus, status: Fields): Promise<WithStatus | undefined> {
  const { source, fieldManager, signal } = writer;
  // Through the codec, so that it is what would be sent: without `undefined`.
  const wanted = (source.kind.fromJson(source.kind.toJson({ status })) as WithStatus).status!;
  const isCurrent =
    isDeepStrictEqual(wanted, object.status ?? {}) || isDeepStrictEqual(wanted, appliedStatus(object, fieldManager));
  if (isCurrent) return object;
  // An apply that empties a map makes it null, which a CRD's schema refuses. A plain update can empty it.
  const emptied = emptiedStatus(object, wanted, fieldManager);
  const prepared = isDeepStrictEqual(emptied, object.status)
    ? object
    : await writeStatus(writer, object, (base, handle) =>
        handle.replace({ ...base, status: emptied }, { fieldManager, signal }),
      );
  const apply: Send = ({ metadata: { name, resourceVersion } }, handle) =>
    handle.apply({ metadata: { name, resourceVersion }, status }, { fieldManager, force: true, signal });
  return prepared && writeStatus(writer, prepared, apply);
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
    current = await applyStatus(writer, current, status);
  }

  // One after another, since each builds on the version that the last one made.
  return (status, options = {}) => {
    const next = (): Promise<void> => set(status, options);
    return (lastCall = lastCall ? lastCall.then(next, next) : next());
  };
}
