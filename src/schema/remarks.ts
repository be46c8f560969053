import type { Key } from "kubewire/runtime";
import type { Position } from "../core/input/errors.js";
import type { Manifest } from "../core/input/manifests.js";

/** What `kubewire validate` has to say about one place in a manifest. */
export interface Remark {
  /** A function, because finding the line takes time. */
  where(): Position;
  /** `unchecked` is a CEL rule that cannot be evaluated. `passed-over` is something that we leave alone on purpose. */
  level: "error" | "warning" | "unchecked" | "passed-over";
  message: string;
  /** Such as `Widget/first`. */
  object?: string;
  /** Such as `spec.ports[0].name`. */
  path?: string;
  /** The code of an `Issue` or of an `InputError`. */
  code?: string;
}

export const remarkOn = ({ locate }: Manifest, keys: Key[], level: Remark["level"], message: string): Remark => ({
  where: () => locate(keys),
  level,
  message,
});
