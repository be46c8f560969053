// The objects that tell the API server where the webhooks are and whom to trust: webhook configurations and CRDs.
import {
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
  type WebhookClientConfig,
} from "kubewire/admissionregistration/v1";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { requireVersion } from "../../client/apply/apply.js";
import { entriesOf } from "../../client/apply/ownership.js";
import { hostOf } from "../../core/input/urls.js";
import type { JsonPatchOperation, StoredObject, UntypedResource } from "../../core/objects/object-types.js";
import type { NamedObject } from "../on-change.js";
import { configurationName, serviceHost, type Installation } from "../serving/names.js";
import { convertedCrdName, registered, type Route } from "../serving/routes.js";
import type { CertificateContext } from "./secret.js";

/** One `clientConfig` in a registration. */
export interface Caller {
  /** The JSON Pointer to the `clientConfig`. */
  path: string;
  /** The name or address that the API server expects in the certificate. */
  host: string;
  /** The certificates in its `caBundle`, in PEM. */
  authorities: string[];
}

export interface Registration extends NamedObject {
  stored: StoredObject;
  callers: Caller[];
}

/** The objects that register the routes. */
export function registrationsOf(routes: readonly Route[], installation: Installation): NamedObject[] {
  const name = configurationName(installation);
  return [
    ...registered(routes, "conversion").map((route) => ({
      kind: CustomResourceDefinition,
      name: convertedCrdName(route),
    })),
    ...(registered(routes, "mutating").length > 0 ? [{ kind: MutatingWebhookConfiguration, name }] : []),
    ...(registered(routes, "validating").length > 0 ? [{ kind: ValidatingWebhookConfiguration, name }] : []),
  ];
}

function clientConfigsIn(stored: object): [string, WebhookClientConfig | undefined][] {
  if (CustomResourceDefinition.is(stored)) {
    return [["/spec/conversion/webhook/clientConfig", stored.spec.conversion?.webhook?.clientConfig]];
  }
  const { webhooks = [] } = stored as ValidatingWebhookConfiguration;
  return webhooks.map(({ clientConfig }, index) => [`/webhooks/${index}/clientConfig`, clientConfig]);
}

const certificatePattern = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

function callerOf(path: string, { service, url, caBundle = "" }: WebhookClientConfig): Caller {
  const host = service ? serviceHost(service) : hostOf(new URL(url!));
  const certificates = Buffer.from(caBundle, "base64").toString().match(certificatePattern) ?? [];
  return { path, host, authorities: certificates.map((pem) => `${pem}\n`) };
}

/** Undefined if the object does not exist. */
export async function readRegistration(
  { client, installation, signal }: CertificateContext,
  { kind, name }: NamedObject,
): Promise<Registration | undefined> {
  const stored = await client.resource(kind as UntypedResource).getIfExists(name, { signal });
  if (!stored) return undefined;
  // Two installations may share a CRD, whose conversion goes to only one of them.
  const isOurs = ({ service }: WebhookClientConfig): boolean =>
    !service || service.namespace === installation.namespace;
  const callers = clientConfigsIn(stored).flatMap(([path, config]) =>
    config && isOurs(config) ? callerOf(path, config) : [],
  );
  return { kind, name, stored, callers };
}

/**
 * Sets each caller's `caBundle` to what `wanted` gives, where that differs. Throws a conflict if the object has changed
 * since it was read.
 */
export async function writeBundles(
  { client, fieldManager, log, signal }: CertificateContext,
  { kind, name, stored, callers }: Registration,
  wanted: (caller: Caller) => string[],
): Promise<void> {
  const patch = ({ metadata }: StoredObject, operations: JsonPatchOperation[]): Promise<StoredObject> =>
    client
      .resource(kind as UntypedResource)
      .patch(name, { json: [requireVersion(metadata.resourceVersion), ...operations] }, { fieldManager, signal });
  const changes = callers.flatMap((caller): JsonPatchOperation[] => {
    const bundle = wanted(caller).join("");
    if (bundle === caller.authorities.join("")) return [];
    return [{ op: "add", path: `${caller.path}/caBundle`, value: Buffer.from(bundle).toString("base64") }];
  });
  const written = changes.length > 0 ? await patch(stored, changes) : stored;
  if (changes.length > 0) log.info("filled in a caBundle", { kind: kind.kind, name });

  // A bundle with an owner would outlive an apply that removes the CRD's conversion, and make that apply invalid.
  const managedFields = entriesOf(written);
  const others = managedFields.filter(({ manager }) => manager !== fieldManager);
  if (others.length > 0 && others.length < managedFields.length) {
    await patch(written, [{ op: "replace", path: "/metadata/managedFields", value: others }]);
  }
}
