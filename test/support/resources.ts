import { inject } from "vitest";
import type { ResourceName } from "./global-setup.js";

/** Asks the global setup for something that is made once for all the test files of a run. */
export async function sharedResource<Value>(name: ResourceName): Promise<Value> {
  const reply = await fetch(inject("resourcesUrl") + name);
  if (!reply.ok) throw new Error(`Could not make the shared ${name}: ${await reply.text()}`);
  return (await reply.json()) as Value;
}
