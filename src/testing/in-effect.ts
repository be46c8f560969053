// The server learns of new roles and webhook configurations a moment after it stores them. These wait for that.
import { SubjectAccessReview } from "kubewire/authorization/v1";
import { LimitRange } from "kubewire/core/v1";
import { ClusterRole, Role } from "kubewire/rbac/v1";
import { KubewireError } from "kubewire/runtime";
import type { Client } from "../client/client.js";
import type { Manager } from "../controller/manager-types.js";
import { planOf } from "../controller/manager.js";
import type { OperatorManifest } from "../controller/manifests/types.js";
import { registered } from "../controller/serving/routes.js";
import { pollUntil } from "../core/async/retry.js";
import { createMutatingWebhook, createValidatingWebhook } from "../webhook/admission.js";
import { deny } from "../webhook/verdicts.js";

const intervalMs = 20;

/** Resolves once the user has the first right of each role among the objects. */
export async function untilGranted(
  client: Client,
  objects: OperatorManifest[],
  user: string,
  timeoutMs: number,
): Promise<void> {
  for (const { metadata, rules } of [...objects.filter(Role.is), ...objects.filter(ClusterRole.is)]) {
    const { apiGroups, resources, resourceNames, verbs } = rules![0]!;
    const [resource, subresource] = resources![0]!.split("/");
    const where = { namespace: metadata?.namespace, name: resourceNames?.[0] };
    const resourceAttributes = { ...where, group: apiGroups![0], resource, subresource, verb: verbs![0] };
    const isGranted = async (): Promise<boolean> =>
      Boolean(
        (await client.resource(SubjectAccessReview).create({ spec: { user, resourceAttributes } })).status?.allowed,
      );
    if (!(await pollUntil(isGranted, { intervalMs, timeoutMs }))) {
      throw new KubewireError(`the role ${metadata?.name} was not in effect within ${timeoutMs} ms`);
    }
  }
}

/**
 * Adds to each of the manager's configurations a webhook that refuses one marked object. The server loads a
 * configuration as a whole, so the function that this gives can wait for that refusal, and calls no handler of the user's.
 */
export function addMarkerWebhooks(manager: Manager, id: string): (client: Client, timeoutMs: number) => Promise<void> {
  const { options, routes } = planOf(manager)!;
  const types = (["mutating", "validating"] as const).filter(
    (type) => options.webhooks && registered(routes, type).length > 0,
  );
  const labelsFor = (type: string): Record<string, string> => ({ "kubewire-testing": `${id}-${type}` });
  const refusal = "the marker webhook is in effect";
  for (const type of types) {
    const refuse = (): ReturnType<typeof deny> => deny(refusal);
    const webhook =
      type === "mutating" ? createMutatingWebhook(LimitRange, refuse) : createValidatingWebhook(LimitRange, refuse);
    const selectors = { objectSelector: { matchLabels: labelsFor(type) }, namespaceSelector: {} };
    manager.webhook(`/kubewire-testing/${type}`, webhook, selectors);
  }

  return async (client, timeoutMs) => {
    for (const type of types) {
      const marked = { metadata: { name: id, labels: labelsFor(type) } };
      let answer = "";
      async function isRefused(): Promise<boolean> {
        answer = await client
          .resource(LimitRange)
          .create(marked, { dryRun: true })
          .then(() => "the server did not call them", String);
        return answer.includes(refusal);
      }
      if (!(await pollUntil(isRefused, { intervalMs, timeoutMs }))) {
        throw new KubewireError(`the ${type} webhooks were not in effect within ${timeoutMs} ms: ${answer}`);
      }
    }
  };
}
