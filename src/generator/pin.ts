/** The Kubernetes release that `protos/`, `swagger/` and `out/` come from. */
export const pinnedRelease = "1.36.0";
