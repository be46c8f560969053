// Whether an apply would change nothing, judged from the stored object alone. Whoever changes or removes a field takes
// it out of our entry in `managedFields`. So the apply is needless if that entry has exactly the applied fields, and
// they have the applied values. In doubt the answer is no.
import { isDeepStrictEqual } from "node:util";
import { isRecord, toExact, type Fields, type Kind, type ProtobufKind } from "kubewire/runtime";
import type { StoredObject, UntypedObject } from "../../core/objects/object-types.js";
import { own } from "../../core/objects/values.js";
import { fieldsOf, hasParts, stepFinder, under, type FieldSet } from "../../client/apply/field-sets.js";
import { entriesOf, isAppliedBy } from "../../client/apply/ownership.js";
import { isHollow } from "../../client/apply/predict.js";

/** One place in the object, in each of the trees that are walked together. */
interface Place {
  wanted: unknown;
  /** The wanted value as the server would store it: `cpu: "0.5"` as `500m`, and without `false` or `[]`. */
  spelt: unknown;
  live: unknown;
  ours: FieldSet | undefined;
  others: FieldSet[];
  /** The CRD's schema, if the kind has one. */
  schema: Fields | undefined;
  /** The names of the fields that lead here, with dots between them. */
  path: string;
}

/** Whether the stored values of the applied fields, at one place, count as the wanted ones. */
type ValueTest = (place: Place) => boolean;

/**
 * What the server fills in inside built-in values that are owned as a whole, by the end of their path. Elsewhere a
 * default has no owner, and so is not compared.
 */
const builtInDefaults: [pathEnd: string, value: unknown][] = [
  ["fieldRef.apiVersion", "v1"],
  ["ports.protocol", "TCP"],
  ["roleRef.apiGroup", "rbac.authorization.k8s.io"],
  ["subjects.apiGroup", "rbac.authorization.k8s.io"],
  ["serviceAccountToken.expirationSeconds", 3600],
  ["rules.scope", "*"],
  ["volumeClaimTemplates.apiVersion", "v1"],
  ["volumeClaimTemplates.kind", "PersistentVolumeClaim"],
  ["volumeClaimTemplates.spec.volumeMode", "Filesystem"],
  ["volumeClaimTemplates.status.phase", "Pending"],
];

/** The server does not record these, whoever sets them. */
const unrecorded = new Set([
  ".apiVersion",
  ".kind",
  ...["name", "namespace", "uid", "resourceVersion", "creationTimestamp", "generation"].map(
    (key) => `.metadata.${key}`,
  ),
]);

const field = (value: unknown, key: string): unknown => (isRecord(value) ? own(value, key) : undefined);

function inField(place: Place, key: string): Place {
  const { schema } = place;
  return {
    wanted: field(place.wanted, key),
    spelt: field(place.spelt, key),
    live: field(place.live, key),
    ours: place.ours?.[`f:${key}`],
    others: under(place.others, `f:${key}`),
    schema: (field(schema?.["properties"], key) ?? schema?.["additionalProperties"]) as Fields | undefined,
    path: `${place.path}.${key}`,
  };
}

const itemSchema = ({ schema }: Place): Fields | undefined => schema?.["items"] as Fields | undefined;

/** Whether a value that is owned as a whole is the wanted one, with at most the server's defaults added. */
function isSameValue(place: Place): boolean {
  const { spelt, live, schema, path } = place;
  if (spelt === undefined && live !== undefined) {
    if (schema) return isDeepStrictEqual(schema["default"], live);
    return builtInDefaults.some(([pathEnd, value]) => path.endsWith(`.${pathEnd}`) && value === live);
  }
  if (isRecord(spelt) && isRecord(live)) {
    return Object.keys({ ...spelt, ...live }).every((key) => isSameValue(inField(place, key)));
  }
  if (!Array.isArray(spelt) || !Array.isArray(live)) return spelt === live;
  const isSameItem = (item: unknown, index: number): boolean =>
    isSameValue({ ...place, spelt: item, live: live[index], schema: itemSchema(place) });
  return spelt.length === live.length && spelt.every(isSameItem);
}

function listMatches(place: Place, ours: FieldSet, isSame: ValueTest): boolean {
  const { wanted, spelt, live } = place;
  if (!Array.isArray(wanted) || !Array.isArray(spelt) || !Array.isArray(live)) return false;
  const steps = wanted.map(stepFinder([ours]));
  const liveSteps = live.map(stepFinder([ours, ...place.others]));
  // Our items must be there once each, and in the wanted order.
  const ourLiveSteps = liveSteps.filter((step) => step !== undefined && step in ours);
  if (
    !isDeepStrictEqual(steps, ourLiveSteps) ||
    steps.length !== Object.keys(ours).filter((step) => step !== ".").length
  ) {
    return false;
  }
  return ourLiveSteps.every((step, index) => {
    const owners = { ours: ours[step!], others: under(place.others, step!) };
    const values = { wanted: wanted[index], spelt: spelt[index], live: live[liveSteps.indexOf(step)] };
    return matches({ ...place, ...owners, ...values, schema: itemSchema(place) }, isSame);
  });
}

function matches(place: Place, isSame: ValueTest): boolean {
  const { wanted, spelt, live, ours, others } = place;
  if (wanted === undefined) return ours === undefined;
  if (unrecorded.has(place.path)) return true;
  // An empty keyed list has no owner, and leaves others' items alone. A list that someone owns whole would be emptied.
  if (!ours && !isRecord(wanted)) {
    return isHollow(wanted) && (others.length > 0 ? others.some(hasParts) : isDeepStrictEqual(spelt, live));
  }
  if (ours && !hasParts(ours)) {
    // If others own parts of it, it is a map that we applied empty.
    return others.some(hasParts) ? isRecord(wanted) && Object.keys(wanted).length === 0 : isSame(place);
  }
  if (!isRecord(wanted)) return listMatches(place, ours!, isSame);
  if (!ours && Object.keys(wanted).length === 0) return false;
  const ownedKeys = Object.keys(ours ?? {}).flatMap((step) => (step === "." ? [] : step.slice(2)));
  return [...new Set([...Object.keys(wanted), ...ownedKeys])].every((key) => matches(inField(place, key), isSame));
}

/**
 * Whether applying `object` as `fieldManager` would leave `stored` as it is. With `areValuesSame`, the caller vouches
 * for the values, and only the fields are compared.
 */
export function changesNothing(
  kind: Kind,
  object: UntypedObject,
  stored: StoredObject,
  fieldManager: string,
  areValuesSame = false,
): boolean {
  const entries = entriesOf(stored);
  const entry = entries.find((each) => isAppliedBy(each, fieldManager));
  if (entry?.apiVersion !== kind.apiVersion) return false;
  let [wanted, spelt]: object[] = [];
  try {
    wanted = spelt = kind.fromJson(kind.toJson(object));
    if ("toProtobuf" in kind) spelt = (kind as ProtobufKind).fromProtobuf((kind as ProtobufKind).toProtobuf(wanted));
  } catch {
    // Sending the object reports what is wrong with it.
    return false;
  }
  const root: Place = {
    wanted: toExact(wanted),
    spelt: toExact(spelt),
    live: toExact({ ...stored, metadata: { ...stored.metadata, managedFields: undefined } }),
    ours: fieldsOf(entry),
    others: entries.filter((other) => other !== entry).map(fieldsOf),
    schema: "toProtobuf" in kind ? undefined : ((kind as { schema?: Fields }).schema ?? {}),
    path: "",
  };
  return matches(root, areValuesSame ? () => true : isSameValue);
}
