export { findCondition, isConditionTrue, removeCondition, setCondition, type ConditionChange } from "./conditions.js";
export { addFinalizer, hasFinalizer, removeFinalizer, type Finalizable } from "./finalizers.js";
export { createInformer, type Informer, type InformerOptions } from "./informer.js";
export { keyOf, splitKey } from "./keys.js";
export type { Handlers } from "./listeners.js";
export { controllerKey, controllerOf, isOwnedBy, withOwner, type OwnerOptions } from "./owners.js";
export { createWorkQueue, type Reconcile, type WorkQueue, type WorkQueueOptions } from "./queue.js";
export { matchesLabels } from "./selector.js";
export type { IndexFunction, Query } from "./store.js";
