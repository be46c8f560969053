import type { Resource } from "kubewire/runtime";
import { selectorOf } from "../../select/select.js";
import { including, takes, treeOf, type Tree } from "../../select/tree.js";
import { listReader, type View } from "./view.js";

const identity = [
  "apiVersion",
  "kind",
  ...["name", "namespace", "uid", "resourceVersion"].map((key) => `metadata.${key}`),
];

/** The same replies as `whole` asks for, of which only the selected fields are decoded. */
export function selectedView(resource: Resource, whole: View, selection: unknown): View & { hasLabels: boolean } {
  const tree = identity.reduce((all, path) => including(all, path.split(".")) as Tree, treeOf(selection));
  const { project, fromProtobuf } = selectorOf(resource, tree);
  const object = { adopt: (value: unknown) => project(resource.adopt(value)), fromProtobuf, whole: resource };
  const listTree = treeOf({ apiVersion: true, kind: true, metadata: true });
  listTree.fields.set("items", tree);
  const listKind = fromProtobuf && resource.list && selectorOf(resource.list, listTree);
  const list = {
    adopt: listReader(object, resource.kind).adopt,
    fromProtobuf: listReader(resource, resource.kind, listKind).fromProtobuf,
  };
  return { ...whole, object, list, hasLabels: takes(tree, ["metadata", "labels"]) };
}
