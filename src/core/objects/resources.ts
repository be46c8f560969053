interface Resource {
  apiVersion: string;
  kind: string;
  verbs: readonly string[];
}

/** Of each kind's resources in one version, those with the most verbs. The others are actions that take the kind. */
export function withMostVerbs<T extends Resource>(resources: T[]): T[] {
  const hasFewerVerbs = (one: T): boolean =>
    resources.some(
      (other) =>
        other.apiVersion === one.apiVersion && other.kind === one.kind && other.verbs.length > one.verbs.length,
    );
  return resources.filter((each) => !hasFewerVerbs(each));
}
