/** `--html` and `--junit`: one file each, for all the histories of a check. */

import { AlibiError } from "../../histories/errors.ts";
import { type DrawnFile, drawFile, filesPage } from "../report/html/files.ts";
import { junitXml } from "../report/junit.ts";
import { Markup } from "../report/markup.ts";
import type { FileResult } from "../report/result.ts";
import { isSameFile, requireNoHistory, saveText } from "./files.ts";

export interface PagePaths {
  readonly html?: string;
  readonly junit?: string;
}

export class Pages {
  private readonly paths: PagePaths;
  private readonly results: FileResult[] = [];
  private readonly drawn: DrawnFile[] = [];

  /** Refuses, before any check is made, a path that would cost the user a history. */
  constructor(flags: PagePaths & { readonly certificate?: string }, files: readonly string[]) {
    const { html, junit, certificate } = flags;
    this.paths = { html, junit };
    requireNoHistory("--html", html, files);
    requireNoHistory("--junit", junit, files);
    if (isSameFile(html, junit) || isSameFile(html, certificate) || isSameFile(junit, certificate)) {
      throw new AlibiError("usage", "two of --html, --junit and --certificate name the same file");
    }
  }

  /** `html` is a report as it was drawn. */
  add(result: FileResult, html?: string): void {
    if (this.paths.html !== undefined) {
      this.drawn.push(html === undefined ? drawFile(result, undefined) : { result, body: new Markup(html) });
    }
    this.results.push(result);
  }

  async write(): Promise<void> {
    const { html, junit } = this.paths;
    if (junit !== undefined) await saveText(junit, junitXml(this.results));
    if (html !== undefined) await saveText(html, filesPage(this.drawn));
  }
}
