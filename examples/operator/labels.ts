/** On every ConfigMap that the operator writes, so that it caches only those. */
export const managedLabels: Record<string, string> = { "app.kubernetes.io/managed-by": "playlist-operator" };
