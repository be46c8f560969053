import { build } from "esbuild";
import { getInt64, setInt64 } from "kubewire";
import { ConfigMap, Pod, Secret } from "kubewire/core/v1";
import { jsonKind } from "kubewire/runtime";
import {
  allow,
  ConversionError,
  createConversionWebhook,
  createMutatingWebhook,
  createValidatingWebhook,
  deny,
  routeWebhooks,
  toNodeListener,
} from "kubewire/webhook";
import { describe, expect, test, vi } from "vitest";
import { serve } from "../client/support.js";
import { post } from "./support.js";

const map = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" } };
const review = (request: object = {}) =>
  JSON.stringify({
    kind: "AdmissionReview",
    apiVersion: "admission.k8s.io/v1",
    request: { uid: "u-1", operation: "CREATE", object: map, oldObject: null, ...request },
  });
const responseOf = async (reply: Promise<Response>) => (await (await reply).json()).response;

describe.each([
  ["validating", createValidatingWebhook],
  ["mutating", createMutatingWebhook],
] as [string, any][])("a %s webhook", (_, create) => {
  test("answers under the request's uid, with remarks", async () => {
    const remarks = { warnings: ["old"], auditAnnotations: { a: "b" } };
    expect(
      await (
        await post(
          create([Secret, ConfigMap], () => allow(remarks)),
          review(),
        )
      ).json(),
    ).toEqual({
      apiVersion: "admission.k8s.io/v1",
      kind: "AdmissionReview",
      response: { uid: "u-1", allowed: true, ...remarks },
    });
    const refuse = ({ object }: any) => deny((object.metadata.name = "no"), { code: 422, ...remarks });
    expect(await responseOf(post(create("*", refuse), review()))).toEqual({
      uid: "u-1",
      allowed: false,
      status: { status: "Failure", message: "no", code: 422, reason: "Invalid" },
      ...remarks,
    });
  });

  test.each<[string, () => unknown]>([
    ["throws", () => JSON.parse("password")],
    ["rejects", () => Promise.reject(new Error("password"))],
    ["rejects with nothing", () => Promise.reject()],
    ["returns nothing", () => {}],
    ["returns true", () => true],
    ["returns the object", () => map],
    ["returns a truthy verdict", () => ({ allowed: "false" })],
    ["returns allow uncalled", () => allow],
    ["returns warnings that the server cannot read", () => deny("no", { warnings: [1 as any] })],
    ["returns a code that the server cannot read", () => deny("no", { code: "403" as any })],
    ["returns another kind", () => allow({ object: { kind: "Secret" } })],
    ["returns what JSON cannot hold", () => allow({ object: { data: { a: NaN } } })],
  ])("denies, and tells only onError why, if the handler %s", async (_, handle) => {
    const onError = vi.fn();
    expect(await responseOf(post(create(ConfigMap, handle, { onError }), review()))).toEqual({
      uid: "u-1",
      allowed: false,
      status: { status: "Failure", code: 500, reason: "InternalError", message: "the webhook failed; see its log" },
    });
    expect(onError).toHaveBeenCalledOnce();
  });

  test.each([
    [review({ object: { ...map, kind: "Secret" } }), "takes v1 ConfigMap, but got v1 Secret"],
    [review({ object: { ...map, apiVersion: "v2" } }), "but got v2 ConfigMap"],
    [review({ object: {} }), "an object of no kind"],
    [review({ object: null }), "has no object"],
    [review({ operation: "UPDATE" }), "has no oldObject"],
    [review({ operation: "constructor" }), "operation must be"],
    [review().slice(0, -5), "cannot be read"],
    [review({ object: "X" }).replace('"X"', "[".repeat(600) + "]".repeat(600)), "nested deeper"],
    [review({ name: "x".repeat(5000) }), "longer than 4000 bytes"],
  ])("denies a bad review without calling the handler: %#", async (body, message) => {
    const handle = vi.fn(() => allow());
    const response = await responseOf(post(create(ConfigMap, handle, { maxBytes: 4000 }), body));
    expect(response).toMatchObject({
      uid: "u-1",
      allowed: false,
      status: { message: expect.stringContaining(message) },
    });
    expect(handle).not.toHaveBeenCalled();
  });

  test("gives an HTTP error where there is no uid to answer", async () => {
    const webhook = create(ConfigMap, () => allow(), { maxBytes: 4000 });
    const endless = new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(1000)) });
    const broken = new ReadableStream({ pull: (stream) => stream.error(new Error("reset")) });
    const replies = await Promise.all([
      ...["", "null", "[]", "{}", review({ uid: "" }), review({ uid: 1 })].map((body) => post(webhook, body)),
      post(webhook, broken, { duplex: "half" } as any),
      post(webhook, endless, { duplex: "half" } as any),
      post(webhook, review(), { method: "PUT" }),
      post(webhook, review(), { headers: { "content-type": "text/plain" } }),
    ]);
    expect(replies.map(({ status }) => status)).toEqual([400, 400, 400, 400, 400, 400, 400, 413, 405, 415]);
  });
});

describe("the patch", () => {
  async function patchOf(fields: string, handle: (request: any) => any) {
    const body = review({ object: "X" }).replace('"X"', `{"apiVersion":"v1","kind":"Pod",${fields}}`);
    const mutate = (request: any) => {
      const result = handle(request.object);
      return result?.allowed ? result : allow();
    };
    const { patch, allowed } = await responseOf(post(createMutatingWebhook(Pod, mutate, { onError() {} }), body));
    return allowed ? patch && Buffer.from(patch, "base64").toString() : "denied";
  }
  const [big, next] = ["9223372036854775807", "9223372036854775806"];

  test.each<[string, (object: any) => unknown, string | undefined]>([
    ['"a":{"b":null}', (o) => (o.c = undefined), undefined],
    ['"a":{}', (o) => (o.a["x/~é"] = ""), '[{"op":"add","path":"/a/x~1~0é","value":""}]'],
    ['"a":[1,2,3]', (o) => o.a.unshift(0), '[{"op":"add","path":"/a/0","value":0}]'],
    ['"a":[1,2,3]', (o) => o.a.splice(1, 1), '[{"op":"remove","path":"/a/1"}]'],
    ['"a":[]', (o) => (o.a = null), '[{"op":"replace","path":"/a","value":null}]'],
    ['"a":1,"b":2', ({ a }) => allow({ object: { a } }), '[{"op":"remove","path":"/b"}]'],
    ['"a":{"__proto__":1}', (o) => (o.a = {}), '[{"op":"remove","path":"/a/__proto__"}]'],
    ['"a":1', (o) => (o.b = { $unknown: "CAE=" }), "denied"],
    [`"a":${big}`, (o) => (o.b = 1), '[{"op":"add","path":"/b","value":1}]'],
    [`"a":${big}`, (o) => (o.a = 1), '[{"op":"replace","path":"/a","value":1}]'],
    [`"a":${big}`, (o) => setInt64(o, "a", BigInt(next)), `[{"op":"replace","path":"/a","value":${next}}]`],
    [`"a":{"n":${big}}`, (o) => (o.a = { n: o.a.n }), undefined],
    [`"a":{"n":${big}}`, (o) => (o.b = { m: [o.a.n] }), `[{"op":"add","path":"/b","value":{"m":[${big}]}}]`],
    [`"a":[${big}]`, (o) => o.a.push(o.a[0]), `[{"op":"add","path":"/a/0","value":${big}}]`],
    [`"a":${big},"b":${next}`, (o) => (o.c = o.b), "denied"],
    [`"a":[${big},${next}]`, (o) => o.a.shift(), "denied"],
    [`"$exact":{"a":["${next}"]},"a":${big}`, (o) => (o.b = 1), '[{"op":"add","path":"/b","value":1}]'],
    [
      `"a":${big},"b":${next}`,
      (o) => setInt64(o, "c", getInt64(o, "b")!),
      `[{"op":"add","path":"/c","value":${next}}]`,
    ],
  ])("of %s under %s", async (fields, handle, expected) => {
    expect(await patchOf(fields, handle)).toBe(expected);
  });
});

describe("a conversion webhook", () => {
  const version = (name: string, kind = "Box"): any =>
    jsonKind({ apiVersion: `example.com/${name}`, group: "example.com", version: name, kind });
  const [hub, ...spokes] = ["v1", "v2", "v3"].map((name) => version(name));
  const rename = (from: string, to: string) => async (object: any) => ({ spec: { [to]: object.spec[from] } });
  const converters = {
    v2: { toHub: rename("two", "one"), fromHub: rename("one", "two") },
    v3: { toHub: rename("three", "one"), fromHub: rename("one", "three") },
  };
  const metadata = { name: "a", namespace: "shop", uid: "1", labels: { a: "b" } };
  const box = (name: string, spec: object) => ({ spec, apiVersion: `example.com/${name}`, kind: "Box", metadata });
  const convert = (to: string, objects: unknown, changed = {}, onError = vi.fn()) =>
    post(
      createConversionWebhook({ hub, versions: spokes, converters: { ...converters, ...changed } }, { onError }),
      JSON.stringify({
        apiVersion: "apiextensions.k8s.io/v1",
        kind: "ConversionReview",
        request: { uid: "u-1", desiredAPIVersion: `example.com/${to}`, objects },
      }).replaceAll('"BIG"', "9007199254740993"),
    );

  test("takes a mixed list through the hub, in order, and keeps metadata", async () => {
    const objects = [box("v1", { one: 1 }), box("v2", { two: 2 }), box("v3", { three: 3 })];
    expect(await responseOf(convert("v3", objects))).toEqual({
      uid: "u-1",
      result: { status: "Success" },
      convertedObjects: [1, 2, 3].map((three) => box("v3", { three })),
    });
  });

  test("keeps the digits of a large integer that is moved twice", async () => {
    const text = await (await convert("v3", [box("v2", { two: "BIG" })])).text();
    expect(text).toContain('"spec":{"three":9007199254740993}');
    expect(text).not.toContain("$exact");
  });

  test("lets a converter change labels and annotations, but no other metadata", async () => {
    const toHub = (object: any) => {
      Object.assign(object.metadata, { name: "other", labels: undefined, annotations: { kept: "2" } });
      return object;
    };
    const { convertedObjects } = await responseOf(convert("v1", [box("v2", {})], { v2: { ...converters.v2, toHub } }));
    expect(convertedObjects[0].metadata).toEqual({
      name: "a",
      namespace: "shop",
      uid: "1",
      annotations: { kept: "2" },
    });
  });

  test.each<[string, unknown, () => unknown, string, number]>([
    ["v9", [], () => ({}), "but got example.com/v9 Box", 0],
    ["v1", [box("v9", {})], () => ({}), "but got example.com/v9 Box", 0],
    ["v1", [null], () => ({}), "an object of no kind", 0],
    ["v1", null, () => ({}), "has no objects", 0],
    [
      "v1",
      [box("v2", {})],
      () => Promise.reject(new ConversionError("too old")),
      "Box shop/a cannot be converted to example.com/v1: too old",
      0,
    ],
    ["v1", [box("v1", {}), box("v2", {})], () => JSON.parse("password"), "the webhook failed; see its log", 1],
    ["v1", [box("v2", {})], () => {}, "the webhook failed; see its log", 1],
  ])("fails as a whole: %#", async (to, objects, toHub, message, reports) => {
    const onError = vi.fn();
    const response = await responseOf(convert(to, objects, { v2: { ...converters.v2, toHub } }, onError));
    expect(response).toEqual({ uid: "u-1", result: expect.objectContaining({ status: "Failure" }) });
    expect(response.result.message).toContain(message);
    expect(onError).toHaveBeenCalledTimes(reports);
  });

  describe("with a converter that returns only spec", () => {
    const statusOf = (properties: object) => ({ type: "object", properties });
    const phase = statusOf({ phase: { type: "string" } });
    const stored = { ...box("v1", { one: 1 }), status: { phase: "Ready" }, data: "kept" };

    function toV2(status: object | undefined, fromHub: (object: any) => unknown = converters.v2.fromHub) {
      const withStatus = (name: string, schema: object | undefined) => ({
        ...version(name),
        schema: { properties: { data: { type: "string" }, ...(schema && { status: schema }) } },
      });
      const kinds = { hub: withStatus("v1", phase), versions: [withStatus("v2", status)] };
      const request = { uid: "u-1", desiredAPIVersion: "example.com/v2", objects: [stored] };
      const webhook = createConversionWebhook({ ...kinds, converters: { v2: { ...converters.v2, fromHub } } });
      return responseOf(
        post(webhook, JSON.stringify({ apiVersion: "apiextensions.k8s.io/v1", kind: "ConversionReview", request })),
      );
    }

    test("carries over the status and the other fields beside spec, whatever their limits", async () => {
      const { convertedObjects } = await toV2(statusOf({ phase: { type: "string", maxLength: 9 } }));
      expect(convertedObjects).toEqual([{ ...box("v2", { two: 1 }), status: { phase: "Ready" }, data: "kept" }]);
    });

    test("carries over the status of kinds without schemas, through the hub and with its digits", async () => {
      const text = await (await convert("v3", [{ ...box("v2", {}), status: { count: "BIG" } }])).text();
      expect(text).toContain('"status":{"count":9007199254740993}');
    });

    test.each([statusOf({ state: { type: "string" } }), statusOf({ phase: { type: "integer" } }), undefined])(
      "fails where the other version's status is %j",
      async (status) => expect((await toV2(status)).result.message).toContain("the converter must return a status"),
    );

    test.each([{ state: "up" }, undefined])("leaves the last word to a converter that returns %j", async (status) => {
      const { convertedObjects } = await toV2(statusOf({ state: { type: "string" } }), () => ({ status }));
      expect(convertedObjects[0].status).toEqual(status);
    });
  });

  test("is not made with a missing converter or a foreign kind", () => {
    expect(() => createConversionWebhook({ hub, versions: [version("v4")], converters })).toThrow(
      "converters.v4 needs",
    );
    expect(() => createConversionWebhook({ hub, versions: [version("v2", "Bag")], converters })).toThrow(
      "not a version",
    );
  });
});

describe("on Node's server", () => {
  const init = { method: "POST", headers: { "content-type": "application/json" } };

  test("routes by path, and still answers after a review that is too long", async () => {
    const validate = createValidatingWebhook(ConfigMap, () => allow(), { maxBytes: 1000 });
    const url = await serve(
      toNodeListener(routeWebhooks({ "/validate": validate, "/healthz": () => new Response("ok") })),
    );
    for (const size of [3e6, 1, 3e6, 1]) {
      const body = review({ name: "x".repeat(size) });
      expect((await responseOf(fetch(`${url}/validate?timeout=10s`, { ...init, body }))).allowed).toBe(size === 1);
    }
    const paths = ["/healthz", "/validate", "/other", "//other/healthz"];
    expect(await Promise.all(paths.map(async (path) => (await fetch(url + path)).status))).toEqual([
      200, 405, 404, 404,
    ]);
  });

  test("aborts the handler's signal when the caller leaves", async () => {
    const caller = new AbortController();
    let seen: AbortSignal | undefined;
    const webhook = createValidatingWebhook(ConfigMap, ({ signal }) => {
      seen = signal;
      caller.abort();
      return new Promise<never>(() => {});
    });
    const url = await serve(toNodeListener(webhook));
    await expect(fetch(url, { ...init, body: review(), signal: caller.signal })).rejects.toThrow("aborted");
    await expect.poll(() => seen?.aborted, { timeout: 30_000 }).toBe(true);
  });
});

test("neither webhooks nor informers import a module of Node or a package", async () => {
  const entryPoints = ["src/webhook/index.ts", "src/informer/index.ts"];
  const { metafile } = await build({ entryPoints, bundle: true, write: false, outdir: "unused", metafile: true });
  expect(Object.keys(metafile.inputs).filter((path) => !/^(src|out)\//.test(path))).toEqual([]);
});
