import { once } from "node:events";
import { existsSync, mkdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { dump } from "js-yaml";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratchFolders } from "../support/scratch.js";
import { crd, emitted, filesIn, integer, kubewire, list, object, string } from "./support.js";

const scratch = scratchFolders();
const rules = { "x-kubernetes-validations": [{ rule: "self.size < 5" }] };
const widget = dump(
  crd(
    object({ size: { ...integer, minimum: 1 }, ports: list(object({ name: string }, { required: ["name"] })) }, rules),
  ),
);
const gadget = dump(crd(string, { kind: "Gadget", group: "other.example.com" }));
const expected = (text: string) => Object.fromEntries(emitted(text).files);

function folderWith(files: Record<string, string> = {}) {
  const folder = scratch();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return (name = "") => join(folder, name);
}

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

describe("kubewire validate", () => {
  const head = "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: a\n";
  const at = folderWith({
    "crd.yaml": widget,
    "good.yaml": `apiVersion: v1\nkind: Namespace\n---\n${head}spec:\n  size: 9\n`,
    "bad.yaml": `${head}---\n${head}spec:\n  size: 0\n  ports:\n    - name: a\n    - {}\n---\n${head.replace("v1", "v2")}---\nspec: {}\n`,
    "typo.yaml": `${head}spec:\n  sise: 1\n---\n${head.replace("Widget", "Widgit")}`,
    "broken.yaml": "a: [",
    "others.yaml": "apiVersion: v1\nkind: Namespace\n",
  });
  async function check(names: string[], ...flags: string[]) {
    const { code, stdout, stderr } = await kubewire([
      "validate",
      ...names.map((name) => at(name)),
      "--crd",
      at("crd.yaml"),
      ...flags,
    ]);
    return { code, lines: (stdout + stderr).replaceAll(`${at()}/`, "").trim().split("\n") };
  }

  test("passes valid manifests, and says what it did not check", async () => {
    expect(await check(["good.yaml"], "--strict", "--show-unchecked")).toEqual({
      code: 0,
      lines: [
        "good.yaml:8: unchecked: Widget/a: spec: self.size < 5",
        "1 object checked: 0 errors, 0 warnings; 1 of other kinds skipped; 1 CEL rule not checked",
      ],
    });
  });

  test("names the file and line of every fault, and goes on after a broken file", async () => {
    expect(await check(["broken.yaml", "bad.yaml"])).toEqual({
      code: 1,
      lines: [
        "bad.yaml:11: error: Widget/a: spec.size: must be >= 1",
        "bad.yaml:14: error: Widget/a: spec.ports[1].name: is required",
        "bad.yaml:16: error: Widget is not served as example.com/v2; its versions are: v1",
        "bad.yaml:21: error: expected an object with apiVersion and kind",
        expect.stringMatching(/^error: broken\.yaml:1: invalid YAML/),
        "2 objects checked: 5 errors, 0 warnings; 1 CEL rule not checked",
      ],
    });
  });

  test("unknown fields and kinds are warnings, and with --strict errors", async () => {
    const { code, lines } = await check(["typo.yaml"]);
    expect([code, ...lines.slice(0, 2)]).toEqual([
      0,
      "typo.yaml:6: warning: Widget/a: spec.sise: is not a known field, and the server drops it",
      "typo.yaml:9: warning: no CRD was given for example.com/v1 Widgit",
    ]);
    expect((await check(["typo.yaml"], "--strict")).code).toBe(1);
  });

  test("checking nothing is not a pass", async () => {
    const { code, lines } = await check(["others.yaml"]);
    expect([code, lines.at(-1)]).toEqual([1, "error: no object in the input is of a kind that the CRDs define"]);
  });
});
