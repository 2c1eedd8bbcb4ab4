/** The transformed code that a built distribution ships for its outside plugins. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { Bundles } from "./bundles.ts";
import { cacheName } from "./cache-file.ts";
import type { Transformer } from "./transform.ts";

/** jiti bakes a file's path into its code. This stands for the package's folder until that is known. */
const ANYWHERE = "/__pi_package__";

const placeOf = (packageDir: string, file: string): string =>
  join(packageDir, "dist", "precompiled", `${relative(packageDir, file)}.txt`);
const stampOf = (source: Buffer): string => `${source.length} ${cacheName(source.toString("latin1"))}\n`;

export function precompile(transformer: Transformer, packageDir: string, file: string): void {
  const source = readFileSync(file);
  const code = transformer.transform(join(ANYWHERE, relative(packageDir, file)), source, true);
  mkdirSync(dirname(placeOf(packageDir, file)), { recursive: true });
  writeFileSync(placeOf(packageDir, file), stampOf(source) + code);
}

/** A file's code in the async form, if the package shipped it and the file is unchanged. */
export function readPrecompiled({ packageDir }: Bundles, file: string, source: Buffer): string | undefined {
  if (sep !== "/" || !file.startsWith(packageDir + sep) || !existsSync(placeOf(packageDir, file))) return undefined;
  const [stamp, text] = [stampOf(source), readFileSync(placeOf(packageDir, file), "utf8")];
  if (!text.startsWith(stamp)) return undefined;
  return text
    .slice(stamp.length)
    .replaceAll(`file://${ANYWHERE}`, () => pathToFileURL(packageDir).href)
    .replaceAll(ANYWHERE, () => JSON.stringify(packageDir).slice(1, -1));
}
