// Definitions are named after Go's import paths, as in `com.github.openshift.api.route.v1.Route`.
import { builtInStructs, type BuiltInStruct } from "../shapes/built-in-types.js";
import { lookUp } from "../model/api.js";
import { scalarMessages } from "../model/choices.js";
import type { Scalar } from "../model/types.js";

/** Some generators keep the path's slashes, and some do not reverse its domain. */
const segmentsOf = (name: string): string[] => name.split(/[./]/);

/** When a server merges two definitions with one name, it gives the second the suffix `_v2`. */
export const typeNameOf = (name: string): string =>
  segmentsOf(name)
    .at(-1)!
    .replace(/_v\d+$/, "");

/** The parts of the Go package's path. */
export const packageOf = (name: string): string[] => segmentsOf(name).slice(0, -1);

/** Other projects have names under io.k8s too, as the Gateway API's `io.k8s.networking.gateway.v1` has. */
const kubernetesPackage =
  /^(io\.k8s|k8s\.io)\.(api|(apimachinery|apiextensions-apiserver|kube-aggregator|metrics)\.pkg)\./;

const isFromKubernetes = (name: string): boolean => kubernetesPackage.test(segmentsOf(name).join("."));

/** Whether a definition is from apimachinery, whose kinds, such as Status, every group lists as its own. */
export const isFromMachinery = (name: string): boolean =>
  isFromKubernetes(name) && packageOf(name)[2] === "apimachinery";

/** The runtime's type for a definition such as Quantity or Time. */
export function builtInScalarOf(name: string): Scalar | undefined {
  const fullName = [...packageOf(name), typeNameOf(name)].join(".");
  return isFromKubernetes(name) ? lookUp(scalarMessages, fullName) : undefined;
}

/** The struct that the package exports for a definition, if it does. */
export function builtInStructOf(name: string): BuiltInStruct | undefined {
  if (!isFromKubernetes(name)) return undefined;
  return builtInStructs().get(`${packageOf(name).slice(-2).join("/")}.${typeNameOf(name)}`);
}

export const isBuiltInName = (name: string): boolean => Boolean(builtInScalarOf(name) ?? builtInStructOf(name));
