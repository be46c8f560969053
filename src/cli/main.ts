#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { KubewireError } from "../runtime/errors.js";
import { addConvertCommands } from "./convert.js";
import { addCrdCommand } from "./crd.js";
import { addGenerateCommand } from "./generate.js";
import { addValidateCommand } from "./validate.js";

const { version, description } = createRequire(import.meta.url)("kubewire/package.json") as Record<string, string>;

// Each command loads its implementation only when it runs.
const program = new Command("kubewire").description(description!).version(version!).showHelpAfterError("(see --help)");
addGenerateCommand(program);
addCrdCommand(program);
addValidateCommand(program);
addConvertCommands(program);

// A reader such as `head` may leave early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  // A system error's message names the call and the path, which is all that the user needs.
  if (!(error instanceof KubewireError || (error instanceof Error && "syscall" in error))) throw error;
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
}
