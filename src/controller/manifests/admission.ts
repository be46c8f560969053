// The webhook configurations, from the handlers.
import type { MutatingWebhook, RuleWithOperations, WebhookClientConfig } from "kubewire/admissionregistration/v1";
import { KubewireError } from "kubewire/runtime";
import type { AnyKind, AnyResource } from "../../core/objects/object-types.js";
import { withoutUndefined } from "../../core/objects/values.js";
import { configurationName, type Installation } from "../serving/names.js";
import { registered, type Route } from "../serving/routes.js";
import {
  defaultNamespaceSelector,
  exemptions,
  finalizerExemptions,
  type Finalizing,
  type NeededObject,
} from "./exemptions.js";
import type { OperatorManifest } from "./types.js";

/** How the API server reaches the webhooks. */
export interface Reach {
  clientConfig(path: string): WebhookClientConfig;
  /** For each object that has a `clientConfig`. */
  annotations?: Record<string, string> | undefined;
}

interface AdmissionContext {
  installation: Installation;
  reach: Reach;
  /** The namespaces that the manager watches; undefined for all. */
  watched: readonly string[] | undefined;
  needed: readonly NeededObject[];
  finalizing: Finalizing;
}

const hasPath = (kind: AnyKind): kind is AnyResource => "plural" in kind;

function rulesOf({ path, purpose, options }: Route): RuleWithOperations[] {
  const { rules, operations = ["CREATE", "UPDATE"] } = options;
  // The server fills in `scope`. The list has one owner as a whole, so an apply without it would conflict with others.
  const scope = "*";
  if (rules) return rules.map((rule) => ({ ...rule, scope: rule.scope ?? scope }));
  const { kinds } = purpose!;
  if (kinds === "*" || !kinds.every(hasPath)) {
    throw new KubewireError(
      `the kinds of the webhook at ${path} do not say which requests it is for, so give it the option rules`,
    );
  }
  return kinds.map(({ group, version, plural }) => ({
    apiGroups: [group],
    apiVersions: [version],
    resources: [plural],
    operations: [...operations],
    scope,
  }));
}

/** Users see these in refusals, as in `admission webhook "validate.site-operator.shop" denied the request`. */
function namesOf(routes: Route[], installation: Installation): string[] {
  const labels = routes.map(({ path }) => (path.toLowerCase().match(/[a-z\d]+/g) ?? ["webhook"]).join("-").slice(-50));
  const isFirst = (label: string, index: number): boolean => labels.indexOf(label) === index;
  return labels.map(
    (label, index) =>
      `${label.replace(/^-/, "")}${isFirst(label, index) ? "" : `--${index}`}.${configurationName(installation)}`,
  );
}

function webhookOf(route: Route, name: string, context: AdmissionContext): MutatingWebhook {
  const { installation, reach, watched, needed, finalizing } = context;
  const { options } = route;
  const rules = rulesOf(route);
  const matchConditions = [
    ...exemptions(rules, installation, needed),
    ...finalizerExemptions(rules, finalizing),
    ...(options.matchConditions ?? []),
  ];
  return withoutUndefined({
    name,
    clientConfig: reach.clientConfig(route.path),
    rules,
    // The server converts a request for another version to the handler's.
    matchPolicy: "Equivalent",
    namespaceSelector: options.namespaceSelector ?? defaultNamespaceSelector(rules, watched),
    objectSelector: options.objectSelector,
    matchConditions: matchConditions.length > 0 ? matchConditions : undefined,
    failurePolicy: options.failurePolicy ?? "Fail",
    sideEffects: options.sideEffects ?? "None",
    timeoutSeconds: options.timeoutSeconds,
    reinvocationPolicy: options.reinvocationPolicy,
    admissionReviewVersions: ["v1"],
  });
}

/** One configuration for the mutating webhooks and one for the validating ones, where there are any. */
export function admissionManifests(routes: readonly Route[], context: AdmissionContext): OperatorManifest[] {
  const { installation, reach } = context;
  return (["mutating", "validating"] as const).flatMap((type): OperatorManifest[] => {
    const ofType = registered(routes, type);
    if (ofType.length === 0) return [];
    const names = namesOf(ofType, installation);
    return [
      {
        apiVersion: "admissionregistration.k8s.io/v1",
        kind: type === "mutating" ? "MutatingWebhookConfiguration" : "ValidatingWebhookConfiguration",
        metadata: withoutUndefined({ name: configurationName(installation), annotations: reach.annotations }),
        webhooks: ofType.map((route, index) => webhookOf(route, names[index]!, context)),
      },
    ];
  });
}
