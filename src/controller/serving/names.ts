// The names on which the manifests and the running manager must agree.
import { isLetterLabel } from "../../core/objects/names.js";

/** One installation of an operator: the manager's name, and the namespace in which it runs. */
export interface Installation {
  name: string;
  namespace: string;
}

/** A Service's name has no dots and starts with a letter, which a manager's need not. */
export const serviceName = ({ name }: Installation): string =>
  isLetterLabel(name) ? name : `webhooks-${name.replaceAll(".", "-")}`.slice(0, 63).replace(/-+$/, "");

/** The name by which the API server calls a Service, and which the certificate must therefore have. */
export const serviceHost = (service: { name: string; namespace: string }): string =>
  `${service.name}.${service.namespace}.svc`;

/** Webhook configurations have no namespace, so it is in their name to keep two installations apart. */
export const configurationName = ({ name, namespace }: Installation): string => `${name}.${namespace}`;

/** The Secret in which the manager keeps the certificate that it made. */
export const certificateSecretName = ({ name }: Installation): string => `${name}-webhook-certificate`;

/** The labels of the objects that make up an installation. */
export const labelsOf = ({ name }: Installation): Record<string, string> => ({ "app.kubernetes.io/name": name });

/** A CRD's name, from any version of its kind. */
export const crdNameOf = ({ plural, group }: { plural: string; group: string }): string => `${plural}.${group}`;
