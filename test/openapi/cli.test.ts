import { existsSync } from "node:fs";
import { dump } from "js-yaml";
import { expect, test } from "vitest";
import { serve } from "../client/support.js";
import { filesIn, kubewire, object, string, withFiles } from "../crd/support.js";
import { scratchFolders } from "../support/scratch.js";
import { asVersion3, filesOf, modelOf, swagger } from "./support.js";

const scratch = scratchFolders();
const document = swagger(object({ item: { ...string, description: "Thé.\nOr rice." } }));
const expected = filesOf(modelOf(document));

test("reads YAML as Windows saves it, and decode knows the kinds", async () => {
  const text = `\ufeff---\n${dump(document)}---\n`.replace("'2.0'", "2.0").replaceAll("\n", "\r\n");
  const at = withFiles(scratch(), { "api.yaml": Buffer.from(text, "utf16le") });
  expect(await kubewire(["api", at("api.yaml"), "--out", at("out")])).toMatchObject({ code: 0 });
  expect(filesIn(at("out"))).toEqual(expected);

  const order = { apiVersion: "shop.example.com/v1", kind: "Order", spec: { item: "tea" } };
  const { stdout } = await kubewire(["decode", "--bindings", at("out"), "-o", "json"], JSON.stringify(order));
  expect(JSON.parse(stdout)).toEqual(order);
});

test("reads OpenAPI 3 from a URL", async () => {
  const server = await serve((_, response) => response.end(JSON.stringify(asVersion3(document))));
  const out = scratch();
  await kubewire(["api", `${server}/openapi`, "--out", out], "", { no_proxy: "*", NO_PROXY: "*" });
  expect(filesIn(out)).toEqual(expected);
});

test.each([
  ["no document", "# nothing\n", /the input is empty/],
  ["two documents", `${dump(document)}---\na: 1\n`, /<stdin>:\d+: a second document/],
  ["no kind", 'swagger: "2.0"\n', /found no kind in <stdin>/],
])("writes nothing for %s", async (_, input, message) => {
  const out = withFiles(scratch())("out");
  expect(await kubewire(["api", "-", "--out", out], input)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  });
  expect(existsSync(out)).toBe(false);
});
