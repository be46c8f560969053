import { once } from "node:events";
import { existsSync, symlinkSync, truncateSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dump } from "js-yaml";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratchFolders } from "../support/scratch.js";
import { crd, emitted, filesIn, integer, kubewire, list, object, string, withFiles } from "./support.js";

const scratch = scratchFolders();
const rules = { "x-kubernetes-validations": [{ rule: "self.size < 5" }] };
const widget = dump(
  crd(
    object({ size: { ...integer, minimum: 1 }, ports: list(object({ name: string }, { required: ["name"] })) }, rules),
  ),
);
const gadget = dump(crd(string, { kind: "Gadget", group: "other.example.com" }));
const expected = (text: string) => Object.fromEntries(emitted(text).files);

const folderWith = (files?: Record<string, string>) => withFiles(scratch(), files);

describe("kubewire crd", () => {
  test("reads a folder, checks its output, and removes what is stale", async () => {
    const at = folderWith({
      "in/a.yaml": widget,
      "in/deep/b.YML": gadget,
      "in/notes.md": "{{",
      "in/.git/c.yaml": "{{",
    });
    symlinkSync(at("in"), at("in/deep/loop"));
    expect(await kubewire(["crd", at("in"), "--out", at("out")])).toMatchObject({ code: 0 });
    expect(filesIn(at("out"))).toEqual(expected(`${widget}---\n${gadget}`));
    const narrower = ["crd", at("in"), "--groups", "example.com", "--out", at("out")];
    expect(await kubewire([...narrower, "--check"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("out of date"),
    });
    await kubewire(narrower);
    expect(filesIn(at("out"))).toEqual(expected(widget));
  });

  test("reads a URL and standard input, and keeps a URL's secrets out of messages", async () => {
    const server = createServer(({ url }, response) => response.end(url === "/gadget.yaml" ? gadget : "a: ["));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    const at = folderWith();
    const direct = { no_proxy: "*", NO_PROXY: "*" };
    await kubewire(["crd", `http://${host}/gadget.yaml`, "-", "--out", at("out")], widget, direct);
    expect(filesIn(at("out"))).toEqual(expected(`${widget}---\n${gadget}`));
    const { stderr } = await kubewire(
      ["crd", `http://me:s3cret@${host}/bad.yaml?token=s3cret`, "--out", at("out")],
      "",
      direct,
    );
    expect(stderr).toContain(`http://${host}/bad.yaml:1: invalid YAML`);
    expect(stderr).not.toContain("s3cret");
  });

  const at = folderWith({
    "good.yaml": widget,
    "old.yaml": widget.replace("k8s.io/v1", "k8s.io/v1beta1"),
    "none.yaml": "kind: Pod",
    "huge.yaml": "",
  });
  truncateSync(at("huge.yaml"), 2 ** 26);
  test.each([
    [["good.yaml", "old.yaml"], /old\.yaml:1: apiVersion: v1beta1/],
    [["good.yaml", "missing.yaml"], /missing\.yaml: no such file/],
    [["good.yaml", "huge.yaml"], /huge\.yaml: larger than the limit of 32 MiB/],
    [["none.yaml"], /has no CustomResourceDefinition/],
    [[], /name a file/],
  ])("writes nothing for %j", async (names, message) => {
    const { code, stderr } = await kubewire(["crd", ...names.map((name) => at(name)), "--out", at("out")]);
    expect([code, stderr.trim().split("\n")]).toEqual([1, [expect.stringMatching(message)]]);
    expect(existsSync(at("out"))).toBe(false);
  });
});

test.each([
  ["crd", "--groups", ["--out", "unused"]],
  ["api", "--groups", ["--out", "unused"]],
  ["validate", "--crd", []],
  ["validate", "--exclude", []],
])("kubewire %s says that %s has taken its input", async (command, flag, rest) => {
  const { code, stderr } = await kubewire([command, flag, "value", "input", ...rest]);
  expect(code).toBe(1);
  expect(stderr).toContain(`${flag} takes all the values after it`);
});

test("one module is counted in the singular", async () => {
  const at = folderWith({ "a.yaml": widget });
  expect((await kubewire(["crd", at("a.yaml"), "--out", at("out")])).stderr).toContain("1 module, 2 files written");
});
