import { readFile } from "node:fs/promises";
import { ValidatingWebhookConfiguration } from "kubewire/admissionregistration/v1";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import type { Client } from "kubewire/client";
import type { RbacManifest } from "kubewire/controller";
import { Namespace } from "kubewire/core/v1";
import { isConditionTrue } from "kubewire/informer";
import { Playlist } from "./generated/media.example.com/v1.js";

export interface Installation {
  /** Where the API server reaches the operator. */
  url: string;
  /** The PEM certificate that signed the operator's. */
  ca: string;
  /** The operator's own, which also holds the index. */
  namespace: string;
  rbac: RbacManifest[];
}

/** Applies the namespace, the service account with its rights, the CRD and the webhooks' registrations. */
export async function install(client: Client, { url, ca, namespace, rbac }: Installation): Promise<void> {
  const options = { fieldManager: "playlist-installer" };
  const name = `${Playlist.plural}.${Playlist.group}`;
  const at = (path: string): { url: string; caBundle: string } => ({ url: url + path, caBundle: btoa(ca) });
  const definitions = client.resource(CustomResourceDefinition);

  await client.resource(Namespace).apply({ metadata: { name: namespace } }, options);
  await client.applyManifest(rbac, options);
  await client.applyManifest(await readFile(new URL("playlist.crd.yaml", import.meta.url)), options);
  const webhook = { clientConfig: at("/convert"), conversionReviewVersions: ["v1"] };
  await definitions.patch(name, { merge: { spec: { conversion: { strategy: "Webhook", webhook } } } });
  await client.resource(ValidatingWebhookConfiguration).apply(
    {
      metadata: { name },
      webhooks: [
        {
          name,
          clientConfig: at("/validate"),
          // The server converts other versions to v1 before it calls.
          matchPolicy: "Equivalent",
          rules: [
            {
              apiGroups: [Playlist.group],
              apiVersions: [Playlist.version],
              resources: [Playlist.plural],
              operations: ["CREATE", "UPDATE"],
            },
          ],
          failurePolicy: "Fail",
          sideEffects: "None",
          admissionReviewVersions: ["v1"],
        },
      ],
    },
    options,
  );
  for await (const { object } of definitions.watch({ fieldSelector: { "metadata.name": name } })) {
    if (isConditionTrue(object.status?.conditions, "Established")) return;
  }
}
