import type { ObjectMeta } from "kubewire/meta/v1";
import { clone, isRecord, KubewireError, type Fields, type ObjectOf } from "kubewire/runtime";
import type { AnyKind } from "../core/objects/object-types.js";
import { rememberDigits } from "../core/objects/values.js";
import type { Schema } from "../definitions/schema.js";
import { sharedFields } from "../definitions/shape.js";
import { kindOf, Refusal, serveReviews, type Webhook, type WebhookOptions } from "./review.js";

/** Thrown by a converter to tell the user why an object cannot be converted. No other error's message is sent. */
export class ConversionError extends KubewireError {
  override name = "ConversionError";
}

/**
 * Converts one version to the hub and back. Each function may change its argument.
 *
 * The result's `apiVersion`, `kind` and `metadata` are filled in. If a function returns `metadata`, only the labels and
 * annotations count, since the server allows no other change.
 *
 * A `status` that the function leaves out is copied, if it has the same fields and types in both versions. So is any
 * other field beside `spec`. If the statuses differ, the function must return one, because a write through the other
 * version would otherwise erase the stored status. To drop it on purpose, return `status: undefined`.
 */
export interface Converter<Spoke, Hub> {
  /** Converts an object of this version to the hub's. */
  toHub: (object: Spoke) => Hub | Promise<Hub>;
  /** Converts an object of the hub's version to this one. */
  fromHub: (object: Hub) => Spoke | Promise<Spoke>;
}

/** A converter for each version but the hub's, by the version's name. */
export type Converters<Hub extends AnyKind, Version extends AnyKind> = {
  [K in Version as Exclude<K["version"], Hub["version"]>]: Converter<ObjectOf<K>, ObjectOf<Hub>>;
};

/** The versions of one custom kind, and how they convert. */
export interface Conversions<Hub extends AnyKind, Version extends AnyKind> {
  /** The version through which all others convert. */
  hub: Hub;
  /** Every version that the server serves or has stored. */
  versions: readonly Version[];
  /** A converter for each version but the hub's, by the version's name. */
  converters: NoInfer<Converters<Hub, Version>>;
}

type Step = (object: Fields) => unknown;

/** The server keeps only a converter's labels and annotations, and fails if the name or the uid is missing. */
function withIdentity(result: Fields, { apiVersion, kind }: AnyKind, original: ObjectMeta): Fields {
  const { labels, annotations } = (result["metadata"] ?? original) as ObjectMeta;
  return { ...result, apiVersion, kind, metadata: { ...original, labels, annotations } };
}

const schemaOf = (kind: AnyKind): Schema | undefined => (kind as { schema?: Schema }).schema;

async function runConverter(step: Step, object: Fields, from: AnyKind, to: AnyKind): Promise<Fields> {
  // The converter may change its argument.
  const shared = clone(sharedFields(object, schemaOf(from), schemaOf(to)));
  const hasStatus = object["status"] !== undefined;
  const metadata: ObjectMeta = { ...(object["metadata"] as ObjectMeta) };
  const restoreDigits = rememberDigits(object);
  try {
    const result = await step(object);
    if (!isRecord(result)) throw new KubewireError(`the converter to ${to.apiVersion} must return an object`);
    const converted = { ...shared, ...result };
    // The server stores what is converted, so any write through this version would erase a status that is left out.
    if (hasStatus && !("status" in converted)) {
      throw new ConversionError(
        `its status has other fields in ${from.version}, so the converter must return a status, or "status: undefined" to drop it`,
      );
    }
    return restoreDigits(withIdentity(converted, to, metadata));
  } catch (cause) {
    const name = [metadata.namespace, metadata.name].filter(Boolean).join("/");
    const message = `${to.kind} ${name} cannot be converted to ${to.apiVersion}`;
    throw cause instanceof ConversionError
      ? new Refusal(`${message}: ${cause.message}`)
      : new KubewireError(message, { cause });
  }
}

/** Converts between the versions of one custom kind. */
export function createConversionWebhook<Hub extends AnyKind, Version extends AnyKind>(
  { hub, versions, converters }: Conversions<Hub, Version>,
  options: WebhookOptions = {},
): Webhook {
  const spokes = versions.filter(({ apiVersion }) => apiVersion !== hub.apiVersion);
  const kinds = [hub, ...spokes];
  const converterOf = ({ version }: AnyKind): Record<"toHub" | "fromHub", Step> =>
    (converters as Fields)[version] as Record<"toHub" | "fromHub", Step>;
  for (const spoke of spokes) {
    if (spoke.group !== hub.group || spoke.kind !== hub.kind) {
      throw new KubewireError(`${spoke.apiVersion} ${spoke.kind} is not a version of ${hub.apiVersion} ${hub.kind}`);
    }
    if (typeof converterOf(spoke)?.toHub !== "function" || typeof converterOf(spoke).fromHub !== "function") {
      throw new KubewireError(`converters.${spoke.version} needs the functions toHub and fromHub`);
    }
  }

  async function convert(object: Fields, to: AnyKind): Promise<Fields> {
    const from = kindOf(object, kinds);
    if (from === to) return object;
    const inHub =
      from === hub ? object : await runConverter((spoke) => converterOf(from).toHub(spoke), object, from, hub);
    return to === hub ? inHub : runConverter((central) => converterOf(to).fromHub(central), inHub, hub, to);
  }

  async function respond({ desiredAPIVersion, objects }: Fields, signal: AbortSignal): Promise<object> {
    const to = kindOf({ apiVersion: desiredAPIVersion, kind: hub.kind }, kinds);
    if (!Array.isArray(objects)) throw new Refusal("the review has no objects");
    const convertedObjects: Fields[] = [];
    for (const object of objects) {
      signal.throwIfAborted();
      convertedObjects.push(await convert(object, to));
    }
    return { convertedObjects, result: { status: "Success" } };
  }

  return serveReviews(
    {
      purpose: { type: "conversion", kinds },
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "ConversionReview",
      // A whole list comes in one review.
      defaultMaxBytes: 128 * 2 ** 20,
      respond,
      refuse: (message, code) => ({ result: { status: "Failure", message, code } }),
    },
    options,
  );
}
