// Gathers what is wrong with the files of one run of `kubewire validate`, and prints it.
import { KubewireError } from "kubewire/runtime";
import type { InputFile } from "../inputs/repository.js";
import type { Judge } from "../schema/manifests.js";
import type { Remark } from "../schema/remarks.js";
import { counted } from "./flags.js";

export interface ReportOptions {
  output: "text" | "json";
  /** Prints an unchecked CEL rule at each place, and not once. */
  showUnchecked?: boolean;
  /** Lists the files, documents and values that are left alone on purpose. */
  showPassedOver?: boolean;
}

interface Finding extends Omit<Remark, "where"> {
  file: string;
  line?: number | undefined;
}

interface Report {
  summary: Record<"checked" | "skipped" | "passedOver" | "errors" | "warnings" | "unchecked", number>;
  findings: Finding[];
}

function reportOn(files: InputFile[], judge: Judge, showPassedOver: boolean): Report {
  const summary = { checked: 0, skipped: 0, passedOver: 0, errors: 0, warnings: 0, unchecked: 0 };
  const findings: Finding[] = [];
  for (const { name, isNamed, manifests, failures, passedOver } of files) {
    if (passedOver && showPassedOver) findings.push({ file: name, level: "passed-over", message: passedOver });
    for (const { file, line, code, reason } of failures)
      findings.push({ file, line, level: "error", code, message: reason });
    const judgements = manifests.map((manifest) => judge.judge(manifest));
    if (!isNamed && failures.length === 0 && judgements.every(({ outcome }) => outcome === "foreign"))
      summary.passedOver++;
    for (const { outcome, remarks } of judgements) {
      if (outcome === "checked" || outcome === "skipped") summary[outcome]++;
      for (const { where, ...remark } of remarks) {
        const level = outcome === "foreign" && !isNamed ? "passed-over" : remark.level;
        if (level !== "passed-over" || showPassedOver) findings.push({ ...where(), ...remark, level });
      }
    }
  }
  const count = (wanted: Remark["level"]): number => findings.filter(({ level }) => level === wanted).length;
  return {
    summary: { ...summary, errors: count("error"), warnings: count("warning"), unchecked: count("unchecked") },
    findings,
  };
}

function printText({ summary, findings }: Report, showUnchecked = false): void {
  const shownRules = new Set<string>();
  for (const { file, line, level, object, path, message } of findings) {
    if (level === "unchecked" && !showUnchecked) {
      if (shownRules.has(message)) continue;
      shownRules.add(message);
    }
    const text = [line ? `${file}:${line}` : file, level, object, path, message].filter(Boolean).join(": ");
    // One finding takes one line, whatever the input holds.
    console.log(text.replace(/[\p{Cc}\u2028\u2029][\s\p{Cc}]*/gu, " "));
  }
  const parts = [
    `${counted(summary.checked, "object")} checked: ${counted(summary.errors, "error")}, ${counted(summary.warnings, "warning")}`,
    summary.skipped && `${summary.skipped} of other kinds skipped`,
    summary.passedOver && `${counted(summary.passedOver, "other file")} passed over`,
    summary.unchecked && `${counted(summary.unchecked, "CEL rule")} not checked`,
  ];
  console.error(parts.filter(Boolean).join("; "));
}

/** Prints what is wrong with the files, and gives the exit code. */
export function report(files: InputFile[], judge: Judge, options: ReportOptions): number {
  const result = reportOn(files, judge, options.showPassedOver ?? false);
  if (judge.releaseNote) console.error(`warning: ${judge.releaseNote}`);
  if (options.output === "json") console.log(JSON.stringify(result, undefined, 2));
  else printText(result, options.showUnchecked);
  const { errors, checked, unchecked } = result.summary;
  if (errors + checked === 0) throw new KubewireError("the input has no object of a known kind");
  return errors > 0 ? 1 : unchecked > 0 ? 2 : 0;
}
