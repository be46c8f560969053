// From what a manager was told to all the objects that install it.
import { isIP } from "node:net";
import type { WebhookClientConfig } from "kubewire/admissionregistration/v1";
import { KubewireError, parseJson, stringifyJson } from "kubewire/runtime";
import { checkKeys } from "../../core/input/options.js";
import { hostOf } from "../../core/input/urls.js";
import { isDnsLabel, isDnsSubdomain, splitApiVersion } from "../../core/objects/names.js";
import type { RbacManifest, RbacOptions } from "../rbac.js";
import { defaultShutdownMs } from "../run.js";
import type { Plan } from "../stages.js";
import { hasFiles } from "../serving/certificate.js";
import { serviceHost, serviceName, type Installation } from "../serving/names.js";
import { registered, type Route } from "../serving/routes.js";
import type { WebhookServerOptions } from "../serving/webhooks.js";
import { admissionManifests, type Reach } from "./admission.js";
import { certificateMounts, fromCertManager, type Mount } from "./certificate-files.js";
import { crdManifests } from "./crds.js";
import type { GroupResource, NeededObject } from "./exemptions.js";
import type { ManifestsOptions, OperatorManifest } from "./types.js";
import { deploymentManifest, serviceManifest } from "./workload.js";

/** What the manager works out for its manifests, besides its plan. */
export interface Declared {
  rbac(options: RbacOptions): RbacManifest[];
  /** The namespaces that the manager watches; undefined for all. */
  watched: readonly string[] | undefined;
  /** The Leases, whose namespace is undefined if it is the operator's. */
  lease: { names: string[]; namespace: string | undefined };
  /** The kinds whose controllers have a finalizer. */
  finalized: readonly GroupResource[];
  /** Whether work for one replica runs without an election. */
  isExclusive: boolean;
}

function checkOptions(options: ManifestsOptions): void {
  const names = ["image", "namespace", "serviceAccount", "crds", "replicas", "url", "tls"];
  checkKeys("the options of manifests", options, names);
  const { image, namespace, crds = [], replicas = 1, url, tls } = options;
  if (typeof image !== "string" || !/^\S+$/.test(image)) {
    throw new KubewireError(
      `manifests needs an image such as "example.com/operator:1.0", got ${JSON.stringify(image)}`,
    );
  }
  if (namespace !== undefined && !isDnsLabel(namespace)) {
    throw new KubewireError(`${JSON.stringify(namespace)} is not the name of a namespace`);
  }
  if (!Array.isArray(crds)) throw new KubewireError("crds must be an array");
  if (!(Number.isInteger(replicas) && replicas >= 0)) throw new KubewireError("replicas must be a whole number");
  if (url !== undefined && !(/^https:\/\/[^?#@]+$/.test(url) && URL.canParse(url))) {
    throw new KubewireError('url must be like "https://127.0.0.1:9443", with no user, query or fragment');
  }
  checkKeys("tls", tls, ["secretName", "ca"]);
  if (tls && !tls.secretName) throw new KubewireError("tls needs a secretName");
}

/** The routes that the installed operator serves. */
function servedRoutes({ options, routes }: Plan): readonly Route[] {
  if (options.webhooks === false) {
    if (registered(routes, "conversion").length === 0) return [];
    throw new KubewireError("with webhooks: false, the manifests would install a CRD without its conversion");
  }
  const unknown = routes.find(({ purpose, options }) => !purpose && options.register !== false);
  if (!unknown) return routes;
  throw new KubewireError(
    `the handler at ${unknown.path} is not from a create…Webhook function, so give it the option wraps, or register: false`,
  );
}

/** The kubelet and the API server cannot reach a pod's loopback address. */
function warnOfLoopback({ options, log }: Plan): void {
  for (const server of ["health", "webhooks"] as const) {
    const { host = "" } = options[server] || {};
    if (/^(127\.|localhost$|::1$)/.test(host)) log.warn(`a cluster cannot reach ${server}.host in a pod`, { host });
  }
}

function checkedForService(path: string): string {
  if (path.replace(/\/$/, "").split("/").slice(1).every(isDnsSubdomain)) return path;
  throw new KubewireError(
    `Kubernetes takes only lower-case names like "/validate-pods" as a webhook's path, got "${path}"`,
  );
}

/** How the API server reaches the webhooks and comes to trust them, with the objects and mounts that this takes. */
function webhookAccess(
  webhooks: WebhookServerOptions | undefined,
  installation: Installation,
  { url, tls }: ManifestsOptions,
): { reach: Reach; objects: OperatorManifest[]; mounts: Mount[] } {
  const service = { name: serviceName(installation), namespace: installation.namespace };
  const clientConfig = (path: string): WebhookClientConfig => ({
    ...(url
      ? { url: url.replace(/\/+$/, "") + path }
      : { service: { ...service, path: checkedForService(path), port: 443 } }),
    ...(tls?.ca && { caBundle: Buffer.from(tls.ca).toString("base64") }),
  });
  const objects = webhooks && !url ? [serviceManifest(installation)] : [];
  if (!webhooks || !hasFiles(webhooks)) {
    if (tls) throw new KubewireError("tls is for a manager with webhooks.certFile and webhooks.keyFile");
    // With no `caBundle` here, applying these again leaves the one that the manager filled in.
    return { reach: { clientConfig }, objects, mounts: [] };
  }
  if (tls) return { reach: { clientConfig }, objects, mounts: certificateMounts(webhooks, tls.secretName) };
  const host = url ? hostOf(new URL(url)) : serviceHost(service);
  const issued = fromCertManager(installation, isIP(host) ? { ipAddresses: [host] } : { dnsNames: [host] });
  return {
    reach: { clientConfig, annotations: issued.annotations },
    objects: [...issued.objects, ...objects],
    mounts: certificateMounts(webhooks, issued.secretName),
  };
}

/** It takes CRDs and RBAC objects, whose plurals are all regular. */
const asNeeded = ({ apiVersion, kind, metadata }: OperatorManifest): NeededObject => ({
  group: splitApiVersion(apiVersion).group,
  plural: `${kind.toLowerCase()}s`,
  namespace: metadata!.namespace,
  name: metadata!.name!,
});

export function operatorManifests(plan: Plan, declared: Declared, options: ManifestsOptions): OperatorManifest[] {
  checkOptions({ ...options });
  const { name, health, metrics, shutdownMs = defaultShutdownMs } = plan.options;
  const { watched, lease, isExclusive } = declared;
  const { image, namespace = plan.client.namespace, serviceAccount = name, replicas = isExclusive ? 1 : 2 } = options;
  const webhooks = plan.options.webhooks || undefined;
  const installation = { name, namespace };
  const routes = servedRoutes(plan);
  if (options.url === undefined) warnOfLoopback(plan);

  const { reach, objects, mounts } = webhookAccess(webhooks, installation, options);
  const crds = crdManifests(options.crds ?? [], routes, reach);
  const rbac = declared.rbac({ namespace, serviceAccount });
  const needed = [
    ...[...crds, ...rbac].map(asNeeded),
    ...lease.names.map((name) => ({
      group: "coordination.k8s.io",
      plural: "leases",
      name,
      namespace: lease.namespace ?? namespace,
    })),
  ];
  const finalizing = { kinds: declared.finalized, username: `system:serviceaccount:${namespace}:${serviceAccount}` };
  const ports = { health: health?.port, metrics: metrics?.port, webhooks: webhooks?.port };
  // Deleting the manifests deletes their namespace, so one that is sure to hold other things is left out.
  const isShared = namespace === "default" || namespace.startsWith("kube-") || watched?.includes(namespace);
  const manifests = [
    ...(isShared ? [] : [{ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } }]),
    ...crds,
    ...rbac,
    ...objects,
    deploymentManifest({ installation, image, serviceAccount, replicas, isExclusive, ports, shutdownMs, mounts }),
    ...admissionManifests(routes, { installation, reach, watched, needed, finalizing }),
  ];
  // A copy through JSON shares no part, so the user can change one object without changing another.
  return manifests.map((manifest) => parseJson(stringifyJson(manifest)) as OperatorManifest);
}
