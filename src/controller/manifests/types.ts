import type { MutatingWebhookConfiguration, ValidatingWebhookConfiguration } from "kubewire/admissionregistration/v1";
import type { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import type { Deployment } from "kubewire/apps/v1";
import type { Namespace, Service } from "kubewire/core/v1";
import type { ObjectMeta } from "kubewire/meta/v1";
import type { JsonValue, Tagged } from "kubewire/runtime";
import type { RbacManifest, RbacOptions } from "../rbac.js";

/** A Secret of your own that holds the webhooks' certificate. */
export interface TlsSecret {
  /** The Secret, in the operator's namespace. It needs the keys `tls.crt` and `tls.key`. */
  secretName: string;
  /** The authority that signed the certificate, in PEM. Leave it out if something else fills in each `caBundle`. */
  ca?: string | undefined;
}

/** The options of `manager.manifests`. */
export interface ManifestsOptions extends RbacOptions {
  /** The container image that runs the manager. Its user must be a number other than 0. */
  image: string;
  /** The CRDs to install. One that has a conversion webhook in this manager gets its `conversion`. */
  crds?: readonly CustomResourceDefinition[] | undefined;
  /**
   * 2 by default. It is 1 if controllers run without an election, and the old pod then ends before a new one starts.
   */
  replicas?: number | undefined;
  /** Where the API server reaches the webhooks, such as `https://127.0.0.1:9443`. By default it uses a Service. */
  url?: string | undefined;
  /**
   * Where the files in `webhooks.certFile` and `keyFile` come from. Those paths must be absolute. By default the
   * manifests include a self-signed Issuer and a Certificate for cert-manager, which also fills in each `caBundle`.
   */
  tls?: TlsSecret | undefined;
}

/** An Issuer or a Certificate of cert-manager. */
export type CertManagerManifest = {
  /** cert-manager's group and version. */
  apiVersion: "cert-manager.io/v1";
  /** Which of cert-manager's kinds this is. */
  kind: "Issuer" | "Certificate";
  /** Its name and the operator's namespace. */
  metadata: ObjectMeta;
  /** The settings, as cert-manager documents them. */
  spec: Record<string, JsonValue>;
};

/** One of the objects that `manager.manifests` gives. Find one with `objects.find(Deployment.is)`. */
export type OperatorManifest =
  | Tagged<typeof Namespace>
  | Tagged<typeof CustomResourceDefinition>
  | RbacManifest
  | CertManagerManifest
  | Tagged<typeof Service>
  | Tagged<typeof Deployment>
  | Tagged<typeof MutatingWebhookConfiguration>
  | Tagged<typeof ValidatingWebhookConfiguration>;
