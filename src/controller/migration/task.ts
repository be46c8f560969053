// Storage migration as a task of a manager.
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import type { Client } from "../../client/client.js";
import type { ResourceWith } from "../../core/objects/object-types.js";
import type { Logger } from "../logger.js";
import { runOnChange } from "../on-change.js";
import type { Right } from "../rbac.js";
import { crdNameOf } from "../serving/names.js";
import { migrateStorage } from "./migrate.js";

type Kind = ResourceWith<"get" | "list" | "patch">;

export function migrationRights(kind: Kind): Right[] {
  const crd = { kind: CustomResourceDefinition, names: [crdNameOf(kind)] };
  return [
    { kind, verbs: ["get", "list", "patch"] },
    { ...crd, verbs: ["get", "list", "watch"] },
    { ...crd, subresource: "status", verbs: ["patch"] },
  ];
}

/** Migrates at the start, and whenever the CRD changes. A failure is logged, since stopping would take the webhooks down. */
export function keepMigrated(client: Client, kind: Kind, log: Logger, signal: AbortSignal): Promise<never> {
  const name = crdNameOf(kind);
  async function work(): Promise<number> {
    const migration = await migrateStorage(client, kind, { signal });
    if (migration.dropped.length > 0 || migration.written > 0) log.info("migrated", { crd: name, ...migration });
    return Infinity;
  }
  const onError = (error: unknown): void =>
    log.warn("a migration failed, and will be tried again", { crd: name, error });
  return runOnChange({ client, objects: [{ kind: CustomResourceDefinition, name }], work, onError }, signal);
}
