import { posix } from "node:path";
import { isDnsSubdomain, isLetterLabel } from "../../core/objects/names.js";
import { goName, goNameOf, type GoPackages } from "./go-packages.js";
import type { GoName, GoValue } from "./go.js";
import { markerValue } from "./markers.js";

/** The group that a package names apart from its registration: in a constant, or in a marker for client-gen. */
const namedGroup = (importPath: string, packages: GoPackages): string | undefined =>
  packages.textOf(goName(importPath, "GroupName")) ?? markerValue(packages.get(importPath).comments, "groupName");

/**
 * The group and version under which a package registers its kinds. Undefined for a package of helper types.
 * `importPaths` has all the API packages, since some versions take the group's name from a sibling.
 */
export function groupVersionOf(
  importPath: string,
  importPaths: string[],
  packages: GoPackages,
): { group: string; version: string } | undefined {
  const registered = ["SchemeGroupVersion", "GroupVersion"]
    .map((name) => packages.evaluate(goName(importPath, name)))
    .find((value) => typeof value === "object");
  const siblings = importPaths.filter((other) => posix.dirname(other) === posix.dirname(importPath));
  const version = packages.textOf(registered?.fields.get("Version")) ?? /\/(v\d[^/]*)$/.exec(importPath)?.[1];
  if (version === undefined || !isLetterLabel(version)) return undefined;
  const group =
    packages.textOf(registered?.fields.get("Group")) ??
    [importPath, ...siblings].map((each) => namedGroup(each, packages)).find((name) => name !== undefined);
  return group === "" || (group && isDnsSubdomain(group)) ? { group, version } : undefined;
}

/** The kinds that a type is in its package's group and version. Undefined if that is only the type's own name. */
export function kindNamesOf(
  type: GoName,
  own: { group: string; version: string },
  packages: GoPackages,
): string[] | undefined {
  /** OpenShift also adds its types to the core group, some under other names. */
  function isElsewhere(groupVersion: GoValue): boolean {
    const value = packages.evaluate(groupVersion);
    if (typeof value !== "object") return false;
    const [group, version] = ["Group", "Version"].map((key) => packages.textOf(value.fields.get(key)));
    return (group ?? own.group) !== own.group || (version ?? own.version) !== own.version;
  }
  const names = packages
    .get(type.importPath)
    .registrations.filter((each) => goNameOf(each.type) === goNameOf(type) && !isElsewhere(each.named?.groupVersion))
    .map(({ named }) => (named ? (packages.textOf(named.kind) ?? "") : type.name));
  return names.some((name) => name !== type.name) ? [...new Set(names)] : undefined;
}
