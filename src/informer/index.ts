export {
  findCondition,
  isConditionTrue,
  removeCondition,
  setCondition,
  type ConditionChange,
} from "./reconcile/conditions.js";
export { addFinalizer, hasFinalizer, removeFinalizer, type Finalizable } from "./reconcile/finalizers.js";
export { createInformer, type Informer, type InformerOptions } from "./informer.js";
export { keyOf, splitKey } from "../core/objects/names.js";
export type { Frozen } from "../core/objects/object-types.js";
export type { Handlers } from "./listeners.js";
export { controllerKey, controllerOf, isOwnedBy, withOwner, type OwnerOptions } from "./reconcile/owners.js";
export {
  createWorkQueue,
  type Reconcile,
  type ReconcileContext,
  type WorkQueue,
  type WorkQueueOptions,
} from "./reconcile/queue.js";
export { matchesLabels } from "../core/objects/selectors.js";
export type { IndexFunction, Query } from "./store.js";
