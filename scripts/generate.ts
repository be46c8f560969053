import { $ } from "zx";

for (const recipe of ["protos", "swagger", "codegen", "codegen-fds"]) {
  const { exitCode } = await $({ stdio: "inherit", nothrow: true })`npm run --silent ${recipe}`;
  if (exitCode !== 0) process.exit(exitCode ?? 1);
}
