// Small objects for the tests of manifests.
const objectOf =
  (apiVersion: string, kind: string) =>
  (name: string, fields: any = {}): any => ({
    apiVersion,
    kind,
    ...fields,
    metadata: { name, ...fields.metadata },
  });

export const configMap = objectOf("v1", "ConfigMap");
export const secret = objectOf("v1", "Secret");
export const namespaceOf = objectOf("v1", "Namespace");
export const serviceAccount = objectOf("v1", "ServiceAccount");
export const clusterRole = objectOf("rbac.authorization.k8s.io/v1", "ClusterRole");
export const custom = (apiVersion: string, name: string, spec: object) => objectOf(apiVersion, "Bag")(name, { spec });

export const podSpec = (more = {}) => ({ containers: [{ name: "app", image: "none" }], ...more });
export const pod = (name: string, more = {}) => objectOf("v1", "Pod")(name, { spec: podSpec(more) });

export const deployment = (name: string, spec: object = podSpec()) =>
  objectOf("apps/v1", "Deployment")(name, {
    spec: { selector: { matchLabels: { app: "a" } }, template: { metadata: { labels: { app: "a" } }, spec } },
  });

export const job = (name: string) =>
  objectOf("batch/v1", "Job")(name, { spec: { template: { spec: podSpec({ restartPolicy: "Never" }) } } });

/** The CRD of the kind Bag. */
export function bagDefinition(group: string, versions = ["v1"], moreFields = {}) {
  const properties = {
    counts: { type: "object", additionalProperties: { type: "integer" } },
    names: { type: "array", items: { type: "string" }, "x-kubernetes-list-type": "set" },
    size: { type: "integer", default: 1 },
    ...moreFields,
  };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec: { type: "object", properties } } } };
  return objectOf("apiextensions.k8s.io/v1", "CustomResourceDefinition")(`bags.${group}`, {
    spec: {
      group,
      scope: "Namespaced",
      names: { kind: "Bag", plural: "bags" },
      versions: versions.map((name, index) => ({ name, served: true, storage: index === 0, schema })),
    },
  });
}

export const summaryOf = (changes: any[]) =>
  changes.map(({ action, object }) => `${action} ${object.kind} ${object.metadata.name}`);
