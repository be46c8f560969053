import { createServer } from "node:https";
import { Scale } from "kubewire/autoscaling/v1";
import { ConfigMap, Pod } from "kubewire/core/v1";
import {
  allow,
  createConversionWebhook,
  createMutatingWebhook,
  createValidatingWebhook,
  deny,
  routeWebhooks,
  toNodeListener,
} from "kubewire/webhook";
import { toAlpha, toV1 } from "../../examples/operator/conversion.js";
import { Playlist } from "../../examples/operator/generated/media.example.com/v1.js";
import { Playlist as AlphaPlaylist } from "../../examples/operator/generated/media.example.com/v1alpha1.js";

const validate = createValidatingWebhook(Pod, (request) => {
  if (request.operation !== "UPDATE") return allow();
  return request.object.spec?.nodeName === request.oldObject.metadata.name ? deny("no") : allow({ warnings: ["old"] });
});
createServer({}, toNodeListener(routeWebhooks({ "/validate": validate })));
// @ts-expect-error a path starts with a slash
routeWebhooks({ validate });

createValidatingWebhook([Pod, Scale], ({ object }) =>
  object?.kind === "Scale" && object.spec?.replicas ? deny("no") : allow(),
);
createValidatingWebhook("*", async ({ object }) => (object?.metadata?.labels ? allow() : deny("no")));
// @ts-expect-error a handler gives a verdict
createValidatingWebhook(Pod, () => {});
// @ts-expect-error on every path
createValidatingWebhook(Pod, async ({ dryRun }) => (dryRun ? allow() : undefined));
// @ts-expect-error a deletion has no object
createValidatingWebhook(Pod, ({ object }) => (object.spec ? allow() : deny("no")));
// @ts-expect-error a validating webhook changes nothing
createValidatingWebhook(Pod, ({ object }) => allow({ object: { ...object } }));

createMutatingWebhook(ConfigMap, ({ object }) => allow({ object: { ...object, data: { a: "b" } } }));
// @ts-expect-error data holds strings
createMutatingWebhook(ConfigMap, ({ object }) => allow({ object: { ...object, data: { a: 1 } } }));

createMutatingWebhook([Pod, Playlist], ({ object }) => {
  if (object?.kind === "Pod") object.spec?.containers.push({ name: "proxy" });
  // @ts-expect-error a custom object is not validated yet
  if (object?.kind === "Playlist") void object.spec.tracks;
  // @ts-expect-error at any depth
  if (object?.kind === "Playlist") void object.spec?.tracks?.[0]?.length.seconds;
  return allow();
});

const kinds = { hub: Playlist, versions: [Playlist, AlphaPlaylist] };
createConversionWebhook({
  ...kinds,
  converters: {
    v1alpha1: {
      toHub: ({ spec }) => ({ spec: { secretName: spec.tracks?.[0]?.length.unit } }),
      fromHub: async (hub) => toAlpha(hub),
    },
  },
});
// @ts-expect-error a version has no converter
createConversionWebhook({ ...kinds, converters: {} });
// @ts-expect-error one direction is missing
createConversionWebhook({ ...kinds, converters: { v1alpha1: { toHub: toV1 } } });
// @ts-expect-error the directions are swapped
createConversionWebhook({ ...kinds, converters: { v1alpha1: { toHub: toAlpha, fromHub: toV1 } } });
// @ts-expect-error the object is not converted
createConversionWebhook({ ...kinds, converters: { v1alpha1: { toHub: (alpha) => alpha, fromHub: toAlpha } } });
