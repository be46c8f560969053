/** The core group has no name, and goes by its version alone. */
export const apiVersionOf = (group: string | undefined, version: string): string =>
  group ? `${group}/${version}` : version;
