/** The page that `alibi check --html` writes. */

import type { History } from "../../../histories/history.ts";
import { type Markup, markup } from "../markup.ts";
import type { FileResult } from "../result.ts";
import { grouped } from "../words.ts";
import { documentOf } from "./document.ts";
import { badge, breakable, table } from "./parts.ts";
import { errorBody, reportBody } from "./report.ts";

/** Each file is drawn as soon as it is checked, so that only one history is in memory at a time. */
export interface DrawnFile {
  readonly result: FileResult;
  readonly body: Markup;
}

export function drawFile(result: FileResult, history: History | undefined): DrawnFile {
  return { result, body: result.report ? reportBody(result.report, history) : errorBody(result.error) };
}

export function filesPage(files: readonly DrawnFile[]): string {
  const verdictOf = ({ report }: FileResult) => report?.verdict ?? "error";
  const sections = files.map(
    ({ result, body }, i) =>
      markup`<section class="report" id="file-${i + 1}"><h1>${badge(verdictOf(result))} <span>${result.file}</span></h1>${body}</section>`,
  );
  if (files.length === 1)
    return documentOf(`${verdictOf(files[0]!.result)}: ${files[0]!.result.file}`, markup`<main>${sections}</main>`)
      .html;
  const rows = table(
    [...files.map(({ result }) => result).entries()],
    [
      ["Verdict", ([, result]) => badge(verdictOf(result))],
      ["File", ([i, { file }]) => markup`<a href="#file-${i + 1}">${breakable(file)}</a>`, "title"],
      ["Model", ([, { report }]) => report?.model, "word"],
      ["Operations", ([, { report }]) => report && grouped(report.coverage.operations), "number"],
      [
        "Found",
        ([, { report, error }]) => (report ? (report.reason ?? report.anomalyTypes.join(", ")) : error.message),
      ],
    ],
  );
  const valid = files.filter(({ result }) => verdictOf(result) === "valid").length;
  const title = `${valid} of ${files.length} histories are valid`;
  return documentOf(title, markup`<main><section><h1>${title}</h1>${rows}</section>${sections}</main>`).html;
}
