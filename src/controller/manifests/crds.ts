// The CRDs, with the conversion that the manager serves.
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { KubewireError, tagged, type Tagged } from "kubewire/runtime";
import type { AnyKind } from "../../core/objects/object-types.js";
import { withoutUndefined } from "../../core/objects/values.js";
import { convertedCrdName, registered, type Route } from "../serving/routes.js";
import type { Reach } from "./admission.js";

type Crd = Tagged<typeof CustomResourceDefinition>;

/** Leaves out what the server wrote, in case the CRD was read from a cluster. */
function asManifest(given: CustomResourceDefinition): Crd {
  const { kind = CustomResourceDefinition.kind, metadata, spec } = given ?? {};
  if (kind !== CustomResourceDefinition.kind || !metadata?.name || !spec?.versions) {
    throw new KubewireError("crds takes CustomResourceDefinitions, such as the `crd` that defineCrd gives");
  }
  const { name, labels, annotations } = metadata;
  return tagged(CustomResourceDefinition, { metadata: withoutUndefined({ name, labels, annotations }), spec });
}

function withConversion(crd: Crd, { path, purpose }: Route, { clientConfig, annotations }: Reach): Crd {
  const converted = (purpose!.kinds as AnyKind[]).map(({ version }) => version);
  const lacking = crd.spec.versions!.find(({ name }) => !converted.includes(name));
  if (lacking) throw new KubewireError(`the webhook at ${path} cannot convert ${crd.metadata!.name} ${lacking.name}`);
  const webhook = { clientConfig: clientConfig(path), conversionReviewVersions: ["v1"] };
  return {
    ...crd,
    metadata: {
      ...crd.metadata,
      ...(annotations && { annotations: { ...crd.metadata!.annotations, ...annotations } }),
    },
    spec: { ...crd.spec, conversion: { strategy: "Webhook", webhook } },
  };
}

export function crdManifests(
  given: readonly CustomResourceDefinition[],
  routes: readonly Route[],
  reach: Reach,
): Crd[] {
  const crds = given.map(asManifest);
  for (const route of registered(routes, "conversion")) {
    const name = convertedCrdName(route);
    const index = crds.findIndex(({ metadata }) => metadata!.name === name);
    if (index < 0) throw new KubewireError(`the webhook at ${route.path} converts ${name}, so pass that CRD in crds`);
    crds[index] = withConversion(crds[index]!, route, reach);
  }
  const hasRoute = (name: string | undefined): boolean =>
    routes.some((route) => route.purpose?.type === "conversion" && convertedCrdName(route) === name);
  for (const { metadata, spec } of crds) {
    if (
      spec.conversion?.strategy === "Webhook" &&
      !spec.conversion.webhook?.clientConfig &&
      !hasRoute(metadata!.name)
    ) {
      throw new KubewireError(`the CRD ${metadata!.name} needs a conversion webhook, and the manager has none for it`);
    }
  }
  return crds;
}
