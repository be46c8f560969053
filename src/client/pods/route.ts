import type { ApiRequest } from "../transport/request.js";
import type { Session } from "../transport/session.js";
import type { ReadPod } from "./containers.js";

/** The way to one pod's `exec`, `attach` or `portforward` subresource. */
export interface PodRoute {
  session: Session;
  /** The subresource's request, without a query. */
  request: ApiRequest;
  /** Names the request in errors. */
  label: string;
  readPod: ReadPod;
}
