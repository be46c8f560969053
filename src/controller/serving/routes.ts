// What `manager.webhook` is told: a handler, and how to register it with the API server.
import type { MutatingWebhook, RuleWithOperations } from "kubewire/admissionregistration/v1";
import { KubewireError } from "kubewire/runtime";
import { checkKeys } from "../../core/input/options.js";
import type { AnyResource } from "../../core/objects/object-types.js";
import { purposeOf, type Purpose, type Webhook } from "../../webhook/review.js";
import { crdNameOf } from "./names.js";

export type Handler = (request: Request) => Response | Promise<Response>;

/** The fields of a webhook configuration that `manager.webhook` passes on as they are. */
export type RegistrationFields = Pick<
  Partial<MutatingWebhook>,
  | "failurePolicy"
  | "matchConditions"
  | "namespaceSelector"
  | "objectSelector"
  | "reinvocationPolicy"
  | "sideEffects"
  | "timeoutSeconds"
>;

/**
 * The options of `manager.webhook`. They say what `manager.manifests` cannot tell from the handler.
 *
 * `failurePolicy` is `Fail` by default. `sideEffects` is `None`, so give `NoneOnDryRun` if the handler writes anything.
 * `namespaceSelector` selects the namespaces that the manager watches.
 *
 * So that a stopped operator can start again, its webhooks never see these objects:
 *
 * - In its own namespace, the Deployments, ReplicaSets, Pods, Services, endpoints, Secrets, service accounts, Leases
 *   and cert-manager objects named `<manager>` or `<manager>-…`. Also the ConfigMap `kube-root-ca.crt`.
 * - Its own Namespace, CRDs, roles, bindings and Leases.
 * - Anything in `kube-system` and `kube-node-lease`, if the webhook is for one of the kinds in the first item. A
 *   `namespaceSelector` of your own replaces this exemption.
 *
 * Nodes are not exempt.
 */
export interface RouteOptions extends RegistrationFields {
  /** The requests that an admission webhook sees; by default `CREATE` and `UPDATE`. */
  operations?: readonly ("CREATE" | "UPDATE" | "DELETE" | "CONNECT")[] | undefined;
  /** Replaces the rules made from the handler's kinds. A subresource needs it, and so does a handler of `"*"`. */
  rules?: readonly RuleWithOperations[] | undefined;
  /**
   * The result of `create…Webhook` that the handler calls, if the handler is a function of your own around it.
   *
   * The manager needs it to register the handler, and to know whether calls must wait until the informers have synced.
   */
  wraps?: Webhook | undefined;
  /** `false` serves the handler, but leaves its registration and its `caBundle` to you. */
  register?: boolean | undefined;
}

export interface Route {
  path: string;
  handler: Handler;
  /** Undefined for a function that kubewire did not make. */
  purpose: Purpose | undefined;
  options: RouteOptions;
}

const generalOptions: (keyof RouteOptions)[] = ["wraps", "register"];

const validatingOptions: (keyof RouteOptions)[] = [
  ...generalOptions,
  "operations",
  "rules",
  "failurePolicy",
  "matchConditions",
  "namespaceSelector",
  "objectSelector",
  "sideEffects",
  "timeoutSeconds",
];

const optionNames = {
  conversion: generalOptions,
  validating: validatingOptions,
  mutating: [...validatingOptions, "reinvocationPolicy"],
};

export function createRoute(path: string, handler: Handler, options: RouteOptions = {}): Route {
  if (!/^\/[^?#\s]*$/.test(path)) throw new KubewireError(`a webhook's path must be like "/validate", got "${path}"`);
  const purpose = purposeOf(options?.wraps ?? handler);
  checkKeys(`the options of the webhook at ${path}`, options, purpose ? optionNames[purpose.type] : generalOptions);
  const { wraps, operations, rules } = options;
  if (wraps && !purpose) throw new KubewireError("wraps takes what a create…Webhook function gave");
  if (operations && rules) throw new KubewireError("a webhook takes operations or rules, not both");
  if ([operations, rules].some((list) => list !== undefined && !(Array.isArray(list) && list.length > 0))) {
    throw new KubewireError("a webhook's operations and rules must be arrays that are not empty");
  }
  return { path, handler, purpose, options };
}

/** The routes of one type that the manager registers. */
export const registered = (routes: readonly Route[], type: Purpose["type"]): Route[] =>
  routes.filter(({ purpose, options }) => purpose?.type === type && options.register !== false);

/** The name of the CRD that a conversion webhook serves. */
export const convertedCrdName = ({ purpose }: Route): string => crdNameOf(purpose!.kinds[0] as AnyResource);
