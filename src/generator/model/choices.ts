import type { Scope } from "kubewire/runtime";
import type { ResourceRow } from "../read/facts.js";
import type { Scalar } from "./types.js";

// Everything that the generator knows about a Kubernetes type by its name. Patterns match a message's full name.

/** Messages with their own JSON form, and the runtime type that stands for each. */
export const scalarMessages: [RegExp, Scalar][] = [
  [/\.meta\.v1\.Time$/, "time"],
  [/\.meta\.v1\.MicroTime$/, "microTime"],
  [/\.meta\.v1\.Duration$/, "duration"],
  [/\.meta\.v1\.FieldsV1$/, "fieldsV1"],
  [/\.api\.resource\.Quantity(Value)?$/, "quantity"],
  [/\.intstr\.IntOrString$/, "intOrString"],
  [/\.runtime\.RawExtension$/, "rawExtension"],
  [/\.runtime\.Unknown$/, "runtimeUnknown"],
  [/\.apiextensions\.\w+\.JSON$/, "json"],
];

/** Messages that JSON shows as one of their two fields. */
export const unionMessages: [RegExp, "OneOrList" | "BooleanOr"][] = [
  [/\.JSONSchemaPropsOr(String)?Array$/, "OneOrList"],
  [/\.JSONSchemaPropsOrBool$/, "BooleanOr"],
];

/** Part of the envelope, which the runtime handles, and a custom type that no field uses. */
export const omittedMessages: RegExp[] = [/\.runtime\.TypeMeta$/, /\.meta\.v1\.GroupVersion$/];

/** Kinds that meta/v1 registers outside its own group: they come as `v1`, or under the request's group. */
export const unversionedKinds: RegExp =
  /\.meta\.v1\.(Status|APIVersions|APIGroup|APIGroupList|APIResourceList|WatchEvent|(List|Get|Delete|Create|Update|Patch|Apply)Options)$/;

/** Registered as a kind, though it has no TypeMeta. */
export const anonymousKinds: RegExp = /\.meta\.v1\.WatchEvent$/;

/** Lists that Go would show as `null` when empty, but that the server's validation keeps non-empty. */
export const neverEmptyFields: RegExp[] = [
  /\.core\.v1\.PodSpec\.containers$/,
  /\.core\.v1\.NodeSelector\.nodeSelectorTerms$/,
  /\.apiextensions\.v1\.CustomResourceDefinitionSpec\.versions$/,
  /\.networking\.v1\.HTTPIngressRuleValue\.paths$/,
  /\.discovery\.v1\.Endpoint\.addresses$/,
  /\.rbac\.v1\.PolicyRule\.verbs$/,
  /\.admissionregistration\.v1\.(Mutating|Validating)Webhook\.admissionReviewVersions$/,
];

/** The one definition in swagger.json that has no message. */
export const definitionsWithoutMessage: RegExp = /\.version\.Info$/;

/** 1.31.0 alone calls this list's metadata `listMeta`. Mirrors of its swagger.json have either name; Go's counts. */
export const definitionsThatMayDisagree: RegExp = /\.resource\.v1alpha3\.ResourceSliceList$/;

const metricsRow = (kind: string, plural: string, scope: Scope): ResourceRow => ({
  group: "metrics.k8s.io",
  version: "v1beta1",
  kind,
  listKind: `${kind}List`,
  plural,
  scope,
  verbs: ["get", "list"],
  allNamespacesVerbs: scope === "Namespaced" ? ["list"] : [],
  contentTypes: ["application/json", "application/vnd.kubernetes.protobuf", "application/yaml"],
  subresources: {},
});

/** metrics-server serves these, so swagger.json has no paths for them. */
export const aggregatedResources: ResourceRow[] = [
  metricsRow("NodeMetrics", "nodes", "Cluster"),
  metricsRow("PodMetrics", "pods", "Namespaced"),
];
