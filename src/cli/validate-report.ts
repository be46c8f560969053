import { KubewireError } from "kubewire/runtime";
import type { Definition } from "../crd/definitions.js";
import { expandSources, readManifests } from "../inputs/files.js";
import { createJudge } from "../schema/manifests.js";

export interface ReportOptions {
  kubernetes?: string;
  strict?: boolean;
  showUnchecked?: boolean;
}

/** One finding takes one line, whatever the input holds. */
const print = (line: string): void => console.log(line.replace(/[\p{Cc}\u2028\u2029][\s\p{Cc}]*/gu, " "));

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Prints what is wrong with the manifests, and says whether they pass. A file that cannot be read stops no other. */
export async function reportOn(sources: string[], definitions: Definition[], options: ReportOptions): Promise<boolean> {
  const judge = createJudge(definitions, options.kubernetes);
  const counts = { checked: 0, skipped: 0, unreadable: 0, error: 0, warning: 0, unchecked: 0 };
  for (const source of expandSources(sources)) {
    try {
      for (const { outcome, remarks } of (await readManifests(source)).map(judge)) {
        counts[outcome]++;
        for (const remark of remarks) {
          const level = remark.level === "warning" && options.strict ? "error" : remark.level;
          counts[level]++;
          if (level !== "unchecked" || options.showUnchecked) print(`${remark.where()}: ${level}: ${remark.message}`);
        }
      }
    } catch (error) {
      if (!(error instanceof KubewireError)) throw error;
      counts.error++;
      console.error(`error: ${error.message}`);
    }
  }
  const summary = [
    `${counted(counts.checked, "object")} checked: ${counted(counts.error, "error")}, ${counted(counts.warning, "warning")}`,
    counts.skipped && `${counts.skipped} of other kinds skipped`,
    counts.unchecked && `${counted(counts.unchecked, "CEL rule")} not checked`,
  ];
  console.error(summary.filter(Boolean).join("; "));
  if (counts.error + counts.checked === 0)
    throw new KubewireError("no object in the input is of a kind that the CRDs define");
  return counts.error === 0;
}
