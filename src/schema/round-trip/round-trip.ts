import { clone, exactJson, KubewireError, parseJson, toExact, type Fields } from "kubewire/runtime";
import { differencesOf, type Difference } from "../../core/objects/values.js";
import type { CustomKind, SchemaFacts } from "../../definitions/schema.js";
import { sharedFields } from "../../definitions/shape.js";
import { applyDefaults, prune } from "../validate/operations.js";

/** Options of `assertRoundTrip`. */
export interface RoundTripOptions<T> {
  /** How many objects to try. The default is 200. */
  runs?: number | undefined;
  /** The same seed gives the same objects. The default is 1. */
  seed?: number | undefined;
  /** Leaves out the objects for which it is false, such as those that a webhook would refuse. */
  filter?(object: T): boolean;
  /** The values to use for a field, by a path such as `spec.tracks[].title`. */
  samples?: Record<string, readonly unknown[]> | undefined;
}

/** What became of one object on its way to the other version and back. */
interface Trip {
  /** The object that was made. */
  original: unknown;
  /** The object in the other version. */
  converted?: unknown | undefined;
  /** What came back. */
  returned?: unknown | undefined;
  /** Where `returned` differs from `original`. */
  differences: Difference[];
  /** Set if a converter threw. */
  failure?: { cause: unknown } | undefined;
}

const show = (value: unknown): string => (value === undefined ? "absent" : exactJson(toExact(value)));

/** An object did not survive conversion. It is the smallest such object that was found. */
export class RoundTripError extends KubewireError {
  override name = "RoundTripError";
  /** The object that did not survive. */
  readonly original: unknown;
  /** The object in the other version, pruned and defaulted; undefined if the first converter threw. */
  readonly converted: unknown;
  /** What came back; undefined if a converter threw, whose error is then the `cause`. */
  readonly returned: unknown;
  /** Where `returned` differs from `original`. Empty if a converter threw. */
  readonly differences: Difference[];

  constructor(route: string, { original, converted, returned, differences, failure }: Trip) {
    const faults = failure
      ? [`a converter failed: ${String(failure.cause)}`]
      : differences.map(({ path, before, after }) => `${path}: was ${show(before)}, came back ${show(after)}`);
    const objects = [`original: ${show(original)}`, ...(converted ? [`converted: ${show(converted)}`] : [])];
    super([`${route} does not give the object back`, ...faults, ...objects].join("\n  "), failure);
    this.original = original;
    this.converted = converted;
    this.returned = returned;
    this.differences = differences;
  }
}

/** What the server keeps of a converter's result. */
function stored<T>(kind: CustomKind<T>, object: T, from: SchemaFacts, original: unknown): T {
  // A conversion webhook carries these over.
  const shared = sharedFields(original as Fields, from.schema, kind.schema);
  const typed =
    object && typeof object === "object"
      ? { ...shared, ...object, apiVersion: kind.apiVersion, kind: kind.kind }
      : object;
  return applyDefaults(kind, prune(kind, parseJson(kind.toJson(typed)) as object) as object);
}

/**
 * Makes valid objects of `from`, converts each to `to` and back, and rejects with a `RoundTripError` if one changes.
 * Each result is pruned and defaulted, as the server does. Call it once for each direction.
 *
 * A status that a converter leaves out is carried over, as a conversion webhook does. An absent field, `null` and `[]`
 * all count as different. If a converter throws, its error is the `cause`.
 */
export async function assertRoundTrip<From, To>(
  from: CustomKind<From>,
  to: CustomKind<To>,
  there: (object: NoInfer<From>) => NoInfer<To> | Promise<NoInfer<To>>,
  back: (object: NoInfer<To>) => NoInfer<From> | Promise<NoInfer<From>>,
  { runs = 200, seed = 1, filter, samples }: RoundTripOptions<NoInfer<From>> = {},
): Promise<void> {
  if (!Number.isInteger(runs) || runs < 1) throw new KubewireError("runs must be a whole number, at least 1");
  // Programs that only validate never load fast-check.
  const [{ default: fc }, { objectsOf }] = await Promise.all([import("fast-check"), import("./arbitrary.js")]);

  async function travel(original: From): Promise<Trip> {
    let converted: To | undefined;
    try {
      converted = stored(to, await there(clone(original)), from, original);
      const returned = stored(from, await back(clone(converted)), to, converted);
      return { original, converted, returned, differences: differencesOf(toExact(original), toExact(returned)) };
    } catch (cause) {
      return { original, converted, differences: [], failure: { cause } };
    }
  }

  // Shrinking goes on from each failure, so the last one is the smallest.
  let smallest: Trip | undefined;
  const survives = fc.asyncProperty(objectsOf(from, samples, filter), async (original) => {
    const trip = await travel(original);
    if (trip.failure || trip.differences.length > 0) smallest = trip;
    return smallest !== trip;
  });
  await fc.check(survives, { seed, numRuns: runs });
  if (smallest)
    throw new RoundTripError(`${from.kind} ${from.apiVersion} → ${to.apiVersion} → ${from.apiVersion}`, smallest);
}
