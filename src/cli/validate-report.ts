import { KubewireError } from "kubewire/runtime";
import { InputError } from "../core/input/errors.js";
import type { InputFile } from "../inputs/repository.js";
import type { Judge, Remark } from "../schema/manifests.js";

export interface ReportOptions {
  output: "text" | "json";
  showUnchecked?: boolean;
}

interface Finding extends Omit<Remark, "where"> {
  file: string;
  line?: number;
}

interface Report {
  summary: Record<"checked" | "skipped" | "passedOver" | "errors" | "warnings" | "unchecked", number>;
  findings: Finding[];
}

function findingOf({ where, ...remark }: Remark): Finding {
  return { ...where(), ...remark };
}

function reportOn(files: InputFile[], judge: Judge): Report {
  const summary = { checked: 0, skipped: 0, passedOver: 0, errors: 0, warnings: 0, unchecked: 0 };
  const findings: Finding[] = [];
  for (const { name, isNamed, manifests, failure } of files) {
    const judgements = manifests
      .map((each) => judge.judge(each))
      .filter(({ outcome }) => isNamed || outcome !== "foreign");
    if (failure) findings.push(failureOf(name, failure));
    else if (!isNamed && judgements.length === 0) summary.passedOver++;
    for (const { outcome, remarks } of judgements) {
      if (outcome === "checked" || outcome === "skipped") summary[outcome]++;
      for (const remark of remarks) findings.push(findingOf(remark));
    }
  }
  for (const { level } of findings) summary[level === "unchecked" ? level : (`${level}s` as const)]++;
  return { summary, findings };
}

function failureOf(name: string, error: KubewireError): Finding {
  if (!(error instanceof InputError))
    return { file: name.replace(/\/\/[^/]*@|\?.*/g, ""), level: "error", message: error.message };
  return { file: error.file, line: error.line, level: "error", code: error.code, message: error.reason };
}

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

function printText({ summary, findings }: Report, showUnchecked = false): void {
  const shown = new Set<string>();
  for (const { file, line, level, object, path, message } of findings) {
    if (level === "unchecked" && !showUnchecked && shown.size === shown.add(message).size) continue;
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
export function report(files: InputFile[], judge: Judge, { output, showUnchecked }: ReportOptions): number {
  const result = reportOn(files, judge);
  if (output === "json") console.log(JSON.stringify(result, undefined, 2));
  else printText(result, showUnchecked);
  const { errors, checked, unchecked } = result.summary;
  if (errors + checked === 0) throw new KubewireError("the input has no object of a known kind");
  return errors > 0 ? 1 : unchecked > 0 ? 2 : 0;
}
