import { Command } from "commander";
import { vi } from "vitest";
import { addValidateCommand } from "../../src/cli/validate.js";
import { withFiles } from "../crd/support.js";
import { scratchFolders } from "../support/scratch.js";

export const scratch = scratchFolders();

export const manifest = (apiVersion: string, kind: string, rest = "", name = "a") =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n${rest}`;

/** Runs `kubewire validate` in this process. An argument that starts with `/` is a path in the folder. */
export async function checkFolder(folder: string, ...args: string[]) {
  const [out, err] = (["log", "error"] as const).map((method) =>
    vi.spyOn(console, method).mockImplementation(() => {}),
  );
  const program = new Command().exitOverride();
  addValidateCommand(program);
  try {
    const inFolder = args.map((each) => (each[0] === "/" ? folder + each : each));
    await program.parseAsync(["validate", ...inFolder], { from: "user" });
    const [lines, notes] = [out, err].map((spy) => spy.mock.calls.map(([text]) => text.replaceAll(`${folder}/`, "")));
    return { code: process.exitCode, lines, summary: notes.join("\n") };
  } finally {
    process.exitCode = undefined;
    out.mockRestore();
    err.mockRestore();
  }
}

/** The same, on a new folder of files. */
export const check = (files: Record<string, string | Uint8Array>, ...args: string[]) =>
  checkFolder(withFiles(scratch(), files)(), ...args);
