import type { Client } from "../../client/client.js";
import type { ResourceClient } from "../../client/resources/handle-types.js";
import type { ResourceWith, UntypedResource } from "../../core/objects/object-types.js";
import type { Source } from "../informers.js";
import type { OwnWrites } from "./own-writes.js";

/** What a running controller's writes need. */
export interface Writer {
  client: Client;
  /** The controller's own kind. */
  source: Source;
  hasObservedGeneration: boolean;
  owned: Source[];
  fieldManager: string;
  ownWrites: OwnWrites;
  /** Every write takes it, so none is sent once leadership has ended. */
  signal: AbortSignal;
}

export const handleFor = (
  client: Client,
  kind: ResourceWith,
  namespace: string | undefined,
): ResourceClient<UntypedResource> => client.resource(kind as UntypedResource, { namespace });
