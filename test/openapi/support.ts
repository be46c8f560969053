import { join } from "node:path";
import { emit } from "../../src/generator/emit/index.js";
import type { Model } from "../../src/generator/model/types.js";
import { documentModel, type DocumentOptions } from "../../src/generator/openapi/model.js";
import { writeOutput } from "../../src/generator/write.js";
import { parseManifests } from "../../src/yaml/manifests.js";
import { list, object, string } from "../crd/support.js";

export const ref = (name: string, more: object = {}) => ({ $ref: `#/definitions/${name}`, ...more });
export const meta = (name: string) => `io.k8s.apimachinery.pkg.apis.meta.v1.${name}`;

/** A definition's name in the Go package of the group shop.example.com. */
export const shop = (name: string) => `com.github.acme.api.shop.v1.${name}`;

export const mark = (kind: string, group = "shop.example.com", version = "v1") => ({
  "x-kubernetes-group-version-kind": [{ group, version, kind }],
});

/** A kind's definition, as Go's generator writes it. */
export const goKind = (fields: object, more: object = {}) =>
  object({ apiVersion: string, kind: string, metadata: ref(meta("ObjectMeta"), { default: {} }), ...fields }, more);

const goList = (item: string, more: object) =>
  object(
    { apiVersion: string, kind: string, metadata: ref(meta("ListMeta")), items: list(ref(item, { default: {} })) },
    { required: ["items"], ...more },
  );

/** An OpenAPI 2 document with the namespaced kind Order, whose spec is `spec`. Unless `isMarked`, no kind is named. */
export function swagger(spec: object, definitions: object = {}, isMarked = true): any {
  const marked = (kind: string) => (isMarked ? mark(kind) : {});
  const operation = (reply: string) => ({
    produces: ["application/json", "application/json;stream=watch"],
    responses: { 200: { schema: ref(reply) } },
    ...(isMarked && { "x-kubernetes-group-version-kind": mark("Order")["x-kubernetes-group-version-kind"][0] }),
  });
  const [one, many, status] = [shop("Order"), shop("OrderList"), meta("Status")].map(operation);
  const base = "/apis/shop.example.com/v1";
  return {
    swagger: "2.0",
    paths: {
      [`${base}/`]: { get: { responses: { 200: { schema: ref(meta("APIResourceList")) } } } },
      [`${base}/orders`]: { get: many },
      [`${base}/namespaces/{namespace}/orders`]: { get: many, post: one, parameters: [] },
      [`${base}/namespaces/{namespace}/orders/{name}`]: { get: one, put: one, patch: one, delete: status },
      [`${base}/namespaces/{namespace}/orders/{name}/status`]: { get: one, patch: one },
      [`${base}/watch/namespaces/{namespace}/orders`]: { get: operation(meta("WatchEvent")) },
    },
    definitions: {
      [shop("Order")]: goKind({ spec: ref(shop("OrderSpec"), { default: {} }) }, marked("Order")),
      [shop("OrderList")]: goList(shop("Order"), marked("OrderList")),
      [shop("OrderSpec")]: spec,
      [meta("Status")]: object({ message: string }, mark("Status")),
      ...definitions,
    },
  };
}

/** The same document as Kubernetes writes it in OpenAPI 3. */
export function asVersion3(document: object): any {
  const { paths, definitions } = JSON.parse(JSON.stringify(document), (_, value) => {
    if (value?.responses) {
      const { produces = [], responses, ...operation } = value;
      const content = Object.fromEntries(produces.map((type: string) => [type, responses[200]]));
      return { ...operation, responses: { 200: { content } } };
    }
    if (typeof value?.$ref !== "string") return value;
    const { $ref, ...beside } = value;
    const link = { $ref: $ref.replace("#/definitions/", "#/components/schemas/") };
    return Object.keys(beside).length > 0 ? { allOf: [link], ...beside } : link;
  });
  return { openapi: "3.0.0", paths, components: { schemas: definitions } };
}

export const modelOf = (document: object, options?: DocumentOptions) =>
  documentModel(parseManifests(JSON.stringify(document, null, 1), "api.json")[0]!, options);

export const filesOf = (model: Model) => Object.fromEntries(emit(model).files);

/** Writes a model's modules, and gives a function that imports one of them. */
export function written(folder: string, model: Model) {
  writeOutput(folder, emit(model));
  return (path = "shop.example.com/v1"): Promise<any> => import(join(folder, `${path}.ts`));
}
