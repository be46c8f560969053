// An apply may take several writes, each building on the last. The server forgets a dry run at once, so a second dry run
// would start from the stored object again. Here the steps after the first are worked out locally, and the server gets
// their outcome as one dry run of a patch, which adds its defaults and validates the result.
import type { ManagedFieldsEntry } from "kubewire/meta/v1";
import { fromExact, parseJson, toExact, type Fields } from "kubewire/runtime";
import type { JsonPatchOperation, StoredObject, UntypedObject } from "../../core/objects/object-types.js";
import { differencesOf, own, pointerTo } from "../../core/objects/values.js";
import { isInvalid } from "../errors.js";
import { fieldsOf, isSetIn, pathsOf, setOf, type FieldSet } from "./field-sets.js";
import { entriesOf, isAppliedBy } from "./ownership.js";
import { ownersFor, predictApply } from "./predict.js";
import { isDroppedVersion } from "./refusals.js";
import type { ApplyRequests } from "./requests.js";

const withEntries = (object: StoredObject, managedFields: ManagedFieldsEntry[]): StoredObject => ({
  ...object,
  metadata: { ...object.metadata, managedFields },
});

/** A JSON Patch that sets each top-level field, and each field of `metadata`, that differs. Takes `toExact` values. */
function patchBetween(before: Fields, after: Fields, above: string[] = []): JsonPatchOperation[] {
  return Object.keys({ ...before, ...after }).flatMap((key): JsonPatchOperation[] => {
    const [old, value, path] = [own(before, key), own(after, key), pointerTo([...above, key])];
    if (path === "/metadata") return patchBetween(old as Fields, value as Fields, [key]);
    const isServers = /^\/metadata\/(resourceVersion|generation|managedFields)$/.test(path);
    if (isServers || differencesOf(old, value).length === 0) return [];
    return [
      value === undefined ? { op: "remove", path } : (fromExact({ op: "add", path, value }) as JsonPatchOperation),
    ];
  });
}

/** Wraps requests that are dry runs, so that each seems to follow from the ones before it. */
export function rehearse(
  requests: ApplyRequests,
  fieldManager: string,
  known: StoredObject | null | undefined,
): ApplyRequests {
  const { kind, subresource } = requests;
  const isOurs = (entry: ManagedFieldsEntry): boolean => isAppliedBy(entry, fieldManager, subresource);
  let stored = known;
  /** The server's answer to the apply, if it has accepted it. */
  let accepted: StoredObject | undefined;
  /** The object as it would be after the writes so far. Undefined before the first. */
  let pretended: StoredObject | undefined;
  /** Every field that has been ours at some step. Those that the apply leaves out are removed. */
  const everOurs: FieldSet[] = [];

  async function getStored(): Promise<StoredObject | undefined> {
    if (stored === undefined) stored = (await requests.getIfExists()) ?? null;
    return stored ?? undefined;
  }

  /** The entry that the apply leaves. Without the server's answer, it lacks the fields that nobody had before. */
  function ourEntry(entries: ManagedFieldsEntry[], wanted: unknown): ManagedFieldsEntry {
    const fromServer = entriesOf(accepted).find(isOurs);
    if (fromServer) return fromServer;
    const paths = entries.flatMap((entry) => pathsOf(fieldsOf(entry))).filter((path) => isSetIn(wanted, path));
    const { apiVersion } = kind;
    return {
      manager: fieldManager,
      operation: "Apply",
      subresource,
      apiVersion,
      fieldsType: "FieldsV1",
      fieldsV1: setOf(paths),
    };
  }

  async function applyAfterWrites(object: UntypedObject, current: StoredObject): Promise<StoredObject> {
    const live = await getStored();
    if (!live) return current;
    const entries = entriesOf(current);
    const { ours, others } = ownersFor(entries, fieldManager, subresource);
    everOurs.push(...ours, ...entriesOf(accepted).filter(isOurs).map(fieldsOf));
    const wanted = toExact(parseJson(kind.toJson(object)));
    const { value } = predictApply(toExact(accepted ?? live), wanted, { ours: everOurs, others });
    const result = await requests.patch(patchBetween(toExact(live) as Fields, value as Fields));
    return withEntries(result, [ourEntry(entries, wanted), ...entries.filter((entry) => !isOurs(entry))]);
  }

  async function apply(object: UntypedObject, force: boolean | undefined): Promise<StoredObject> {
    if (!pretended) return (pretended = accepted = await requests.apply(object, force));
    accepted ??= await requests.apply(object, force).catch((error) => {
      // The pretended writes were made to repair this refusal.
      if (isInvalid(error) || isDroppedVersion(error)) return undefined;
      throw error;
    });
    return (pretended = await applyAfterWrites(object, pretended));
  }

  const getIfExists = async (): Promise<StoredObject | undefined> => pretended ?? getStored();

  return {
    kind,
    subresource,
    apply,
    getIfExists,
    // Such a patch only empties or removes maps and lists, which `predictApply` does as well.
    patch: async () => (pretended = (await getIfExists())!),
    setEntries: async (entries) => (pretended = withEntries((await getIfExists())!, entries)),
  };
}
