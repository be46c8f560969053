// The test node's containers see this machine's files, so both ends of a copy are scratch folders.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ConnectionError, type Fetch } from "kubewire/client";
import { Header, type HeaderData } from "tar";
import { describe, expect, onTestFinished, test } from "vitest";
import { withFiles } from "../crd/support.js";
import { startProxy } from "../support/proxy.js";
import { has } from "../support/requirements.js";
import { scratchFolders, snapshot } from "../support/scratch.js";
import { cluster, kubectl, podsAs, usePod } from "./pod.js";
import { failure } from "./support.js";

const newFolder = scratchFolders(tmpdir());
const modeOf = (path: string) => (fs.statSync(path).mode & 0o7777).toString(8);

const folderWith = (files: Record<string, string | Uint8Array>) => withFiles(newFolder(), files)();

/** Pods whose container prints this archive, whatever it is asked for. */
function podsSending(entries: (HeaderData & { content?: string })[], isWhole = true) {
  const blocks = entries.flatMap(({ content = "", ...fields }) => {
    const header = new Header({ mode: 0o644, type: "File", size: content.length, mtime: new Date(), ...fields });
    header.encode();
    return [header.block!, Buffer.from(content), Buffer.alloc(-content.length & 511)];
  });
  const output = Buffer.concat([Buffer.from("d"), ...blocks, Buffer.alloc(isWhole ? 1024 : 0)]);
  const query = new URLSearchParams([
    ["command", "cat"],
    ["command", join(folderWith({ output }), "output")],
    ["stdout", "true"],
  ]);
  return podsAs({ wrapFetch: (next: Fetch) => (url, init) => next(`${url.split("?")[0]}?${query}`, init) });
}

describe.runIf(has("cluster", "goPrograms"))("copying", () => {
  usePod();

  test("a folder arrives as with kubectl, both ways, with its modes and times", async () => {
    const source = folderWith({
      "a.txt": "żółw\r\n",
      empty: "",
      "-rf $(x) 'q'.txt": "odd",
      "@at": "at",
      [`${"long-".repeat(30)}/${"🐢".repeat(50)}`]: "deep",
      "bin/tool": randomBytes(3_000_001).toString("base64"),
    });
    fs.mkdirSync(join(source, "nothing"));
    fs.linkSync(join(source, "a.txt"), join(source, "twin"));
    fs.chmodSync(join(source, "bin/tool"), 0o750);
    fs.utimesSync(join(source, "a.txt"), 1e9, 1e9);
    const [{ pods, warnings }, out] = [await podsAs(), newFolder()];
    await pods.copyTo("box", source, join(out, "new/$HOME; x\\n"));
    await pods.copyFrom("box", source, join(out, "also/new"));
    expect((await kubectl(["cp", source, `box:${out}/kubectl`])).code).toBe(0);
    for (const copy of ["new/$HOME; x\\n", "also/new"].map((name) => join(out, name))) {
      expect(snapshot(copy)).toEqual(snapshot(join(out, "kubectl")));
      const facts = [modeOf(copy), modeOf(join(copy, "bin/tool")), fs.statSync(join(copy, "a.txt")).mtimeMs];
      expect(facts).toEqual(["700", "750", 1e12]);
    }
    expect(warnings).toEqual([]);
  });

  test.each(["copyTo", "copyFrom"] as const)(
    "%s renames a file, puts it in a folder, and merges folders",
    async (copy) => {
      const { pods } = await podsAs();
      const source = folderWith({ "a\\tb": "new", "sub/b": "new" });
      const target = folderWith({ renamed: "old", "sub/b": "old", "sub/kept": "old" });
      fs.chmodSync(target, 0o1777);
      fs.symlinkSync("a\\tb", join(source, "link"));
      for (const to of ["renamed", "sub", "made/", "deep/er"])
        await pods[copy]("box", join(source, "a\\tb"), join(target, to));
      await pods[copy]("box", join(source, "link"), join(target, "followed"));
      expect(fs.lstatSync(join(target, "followed")).isFile()).toBe(true);
      await pods[copy]("box", source, target);
      const files = Object.entries(snapshot(target)).filter(([, content]) => content !== "folder");
      const copied = ["a\\tb", "deep/er", "followed", "link", "made/a\\tb", "renamed", "sub/a\\tb", "sub/b"];
      expect(files).toEqual([...copied.map((path) => [path, "new"]), ["sub/kept", "old"]]);
      expect([modeOf(target), fs.readlinkSync(join(target, "link"))]).toEqual(["1777", "a\\tb"]);
    },
  );

  test.each(["copyTo", "copyFrom"] as const)("%s warns of a pipe, and fails with the cause", async (copy) => {
    const { pods, warnings } = await podsAs();
    const [source, target] = [folderWith({ big: Buffer.alloc(20_000_000) }), folderWith({ file: "old" })];
    await expect(pods[copy]("box", join(source, "absent"), target)).rejects.toThrow(
      /cannot copy .*absent.*no such file/i,
    );
    await expect(pods[copy]("box", source, join(target, "file"))).rejects.toThrow(/exists/);
    await expect(pods[copy]("box", join(source, "big"), join(target, "file/below"))).rejects.toThrow(
      /exists|not a directory/i,
    );
    expect(await failure(pods[copy]("absent", source, target))).toMatchObject({ name: "ApiError", code: 404 });
    expect(snapshot(target)).toEqual({ file: "old" });
    execFileSync("mkfifo", [join(source, "pipe")]);
    await pods[copy]("box", source, target);
    expect([fs.readdirSync(target), warnings]).toEqual([["big", "file"], [expect.stringContaining("pipe")]]);
  });

  test.each(["copyTo", "copyFrom"] as const)("%s keeps modes whatever the umask, and folders' times", async (copy) => {
    const source = folderWith({ "open/all": "a", "locked/inner/file": "a" });
    fs.symlinkSync("all", join(source, "open/link"));
    const modes = { "open/all": "666", "locked/inner/file": "400", "locked/inner": "555", open: "1777", ".": "775" };
    for (const [path, mode] of Object.entries(modes)) {
      fs.chmodSync(join(source, path), mode);
      fs.utimesSync(join(source, path), 1e9, 1e9);
    }
    const target = join(newFolder(), "new");
    onTestFinished(() => [source, target].forEach((root) => fs.chmodSync(join(root, "locked/inner"), 0o755)));
    await (await podsAs()).pods[copy]("box", source, target);
    for (const [path, mode] of Object.entries(modes)) {
      expect(modeOf(join(target, path)), path).toBe(mode);
      expect(fs.statSync(join(target, path)).mtimeMs, path).toBe(1e12);
    }
  });

  test.each(["file", "folder"])("copyFrom gives a log that is being written, with a warning: %s", async (what) => {
    const [source, target] = [folderWith({ log: Buffer.alloc(20_000_000, "a") }), newFolder()];
    const log = join(source, "log");
    // tar cannot finish before we have read, so the log grows while tar is in the middle of it.
    const { pods, warnings } = await podsAs({
      wrapFetch: (next: Fetch) => async (url, init) => {
        const reply = await next(url, init);
        const read = () => reply.socket!.read().finally(() => fs.appendFileSync(log, "a"));
        return { ...reply, socket: { ...reply.socket!, read } };
      },
    });
    await pods.copyFrom("box", what === "file" ? log : source, target);
    const copied = fs.readFileSync(join(target, "log"));
    expect(copied.length).toBeGreaterThanOrEqual(20_000_000);
    expect(copied.equals(Buffer.alloc(copied.length, "a"))).toBe(true);
    expect(warnings).toEqual([expect.stringContaining("file changed as we read it")]);
  });

  // The first states a size of 0, and the second one of 4096.
  for (const path of ["/proc/version", "/sys/devices/system/cpu/online"]) {
    test.runIf(fs.existsSync(path)).each(["copyTo", "copyFrom"] as const)(
      `%s gives the content of ${path}`,
      async (copy) => {
        const [{ pods, warnings }, target] = [await podsAs(), join(newFolder(), "copy")];
        await pods[copy]("box", path, target);
        expect(fs.readFileSync(target, "utf8")).toBe(fs.readFileSync(path, "utf8"));
        expect(warnings).toEqual([]);
      },
    );
  }

  test.runIf(process.platform === "linux")(
    "copyFrom refuses a folder of /proc, whose files would all be empty",
    async () => {
      await expect((await podsAs()).pods.copyFrom("box", "/proc/sys/fs/inotify", newFolder())).rejects.toThrow(
        "copy each by itself",
      );
    },
  );

  test.runIf(process.platform === "linux")("names that are not UTF-8 never cost a file", async () => {
    const [{ pods, warnings }, source, target] = [await podsAs(), newFolder(), newFolder()];
    const add = (name: string) => fs.writeFileSync(Buffer.from(join(source, name), "latin1"), name);
    add("caf\xe9");
    await expect(pods.copyTo("box", source, newFolder())).rejects.toThrow("is not UTF-8");
    await pods.copyFrom("box", source, newFolder());
    expect(warnings).toEqual([expect.stringContaining("not UTF-8")]);
    add("caf\xe8");
    await expect(pods.copyFrom("box", source, target)).rejects.toThrow("two files would both be called");
    expect(fs.readdirSync(target)).toEqual([]);
  });

  test("a copy that is cut off leaves the target as it was", async () => {
    const proxy = await startProxy(cluster.port);
    onTestFinished(() => proxy.stop());
    const { pods } = await podsAs({ server: proxy.url });
    const [source, target] = [folderWith({ a: "new", big: Buffer.alloc(5_000_000) }), folderWith({ a: "old" })];
    proxy.cutAfter(2_000_000);
    expect(await failure(pods.copyFrom("box", source, target))).toBeInstanceOf(ConnectionError);
    const short = await podsSending([{ path: "./a", content: "new" }], false);
    await expect(short.pods.copyFrom("box", source, target)).rejects.toThrow("cut short");
    expect(snapshot(target)).toEqual({ a: "old" });
  });

  test("nothing from a container is written outside the target", async () => {
    const root = folderWith({ "outside/secret": "old", "target/kept": "old" });
    const [outside, target] = [join(root, "outside"), join(root, "target")];
    fs.symlinkSync(outside, join(target, "door"));
    const before = snapshot(root);
    const link = (path: string, linkpath: string) => ({ path, linkpath, type: "SymbolicLink" as const });
    for (const entries of [
      [{ path: "../../../outside/secret", content: "new" }],
      [{ path: join(outside, "secret"), content: "new" }],
      [{ path: "hard", type: "Link" as const, linkpath: "../../../outside/secret" }],
      [{ path: "hard", type: "Link" as const, linkpath: join(outside, "secret") }],
      [{ path: "door/secret", content: "new" }],
      [link("a", "."), link("a/b", "..")],
    ]) {
      await expect((await podsSending(entries)).pods.copyFrom("box", "/any", target)).rejects.toThrow("cannot copy");
      expect(snapshot(root)).toEqual(before);
    }

    const { pods, warnings } = await podsSending([
      link("absolute", outside),
      { path: "absolute/secret", content: "new" },
      link("up", "../outside"),
      link("sub/top", ".."),
      link("sub/sly", "top/../outside"),
      link("chain", "sub/top/kept"),
      { path: "setuid", mode: 0o6755, uid: 1234 },
    ]);
    await pods.copyFrom("box", "/any", target);
    expect(warnings.map((warning) => warning.split('"')[1])).toEqual(["absolute", "up", "sub/sly"]);
    expect([snapshot(outside), fs.readFileSync(join(target, "chain"), "utf8")]).toEqual([{ secret: "old" }, "old"]);
    expect([modeOf(join(target, "setuid")), fs.statSync(join(target, "setuid")).uid]).toEqual([
      "755",
      process.getuid!(),
    ]);
  });
});
