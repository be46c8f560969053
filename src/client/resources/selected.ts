// What `handle.select` reads through.
import { KubewireError, type Resource } from "kubewire/runtime";
import { fieldTableOf } from "../../core/objects/fields.js";
import { selectorOf } from "../../select/select.js";
import { checkFields, including, takes, treeOf, type Tree } from "../../select/tree.js";
import type { CallOptions, Session } from "../transport/session.js";
import { publishedFields } from "./published-fields.js";
import type { Target } from "./target.js";
import { listReader, type View } from "./view.js";

/** The fields that identify an object, which a handle always selects. */
const identity = [
  "apiVersion",
  "kind",
  ...["name", "namespace", "uid", "resourceVersion"].map((key) => `metadata.${key}`),
];

/** The same replies as `whole` asks for, of which only the selected fields are decoded. */
function selectedView(resource: Resource, whole: View, tree: Tree): View {
  const { project, fromProtobuf } = selectorOf(resource, tree);
  const object = { adopt: (value: unknown) => project(resource.adopt(value)), fromProtobuf, whole: resource };
  const listTree = treeOf({ apiVersion: true, kind: true, metadata: true });
  listTree.fields.set("items", tree);
  const listKind = fromProtobuf && resource.list && selectorOf(resource.list, listTree);
  const list = {
    adopt: listReader(object, resource.kind).adopt,
    fromProtobuf: listReader(resource, resource.kind, listKind).fromProtobuf,
  };
  return { ...whole, object, list };
}

/** Only a warning, because the server publishes a changed schema a moment after it starts to serve it. */
async function warnOfUnknownFields({ session, resource }: Target, tree: Tree, options: CallOptions): Promise<void> {
  const { signal, timeoutMs } = options;
  const known = await publishedFields(session, resource, { signal, timeoutMs }).catch((error: Error) => {
    if (signal?.aborted || session.closed.aborted) return;
    session.warn(`the fields selected of ${resource.kind} were not checked: ${error.message}`);
  });
  try {
    if (known) checkFields(tree, known);
  } catch (error) {
    if (!(error instanceof KubewireError)) throw error;
    session.warn(`${resource.kind}: ${error.message}`);
  }
}

/** A session that runs `check` once, before it hands over its first successful reply. */
function checkingOnce(session: Session, check: (options: CallOptions) => Promise<void>): Session {
  let checking: Promise<void> | undefined;
  async function thenCheck<T>(reply: Promise<T>, options: CallOptions): Promise<T> {
    const result = await reply;
    await (checking ??= check(options));
    return result;
  }
  return {
    ...session,
    send: (request, options, decode) => thenCheck(session.send(request, options, decode), options),
    receive: (request, options, consume) => thenCheck(session.receive(request, options, consume), options),
    open: (request, options, retries) => thenCheck(session.open(request, options, retries), options),
  };
}

/** The target of a handle that reads only the selected fields. */
export function selectedTarget(
  whole: Target,
  selection: unknown,
  alsoPaths: string[],
): { target: Target; hasLabels: boolean } {
  const { resource } = whole;
  const tree = [...identity, ...alsoPaths].reduce(
    (all, path) => including(all, path.split(".")) as Tree,
    treeOf(selection),
  );
  const view = selectedView(resource, whole.view, tree);
  // Making the view has checked the fields that every object has, and all of them if the kind describes its own.
  const namesOwnFields = [...tree.fields.keys()].some((key) => !["apiVersion", "kind", "metadata"].includes(key));
  const needsCheck = namesOwnFields && !fieldTableOf(resource) && !("schema" in resource);
  const session = needsCheck
    ? checkingOnce(whole.session, (options) => warnOfUnknownFields(whole, tree, options))
    : whole.session;
  return { target: { ...whole, session, view }, hasLabels: takes(tree, ["metadata", "labels"]) };
}
