import { join } from "node:path";
import { Script } from "node:vm";
import type { Jiti } from "jiti";
import type { Bundles } from "./bundles.ts";
import { cacheName, readCacheFile, writeCacheFile } from "./cache-file.ts";
import { readPrecompiled } from "./precompiled.ts";
import { quickTransform } from "./quick-transform.ts";

/** A syntax error, with the place that a stack would not give. */
export class SourceError extends Error {
  constructor(
    message: string,
    readonly file: string,
    readonly line: number,
  ) {
    super(message);
  }
}

/** A cache file's body is V8's data, then the source, then the code. */
interface Header {
  key: string;
  sourceAt: number;
  codeAt: number;
}

const PARAMETERS = "exports, require, module, __filename, __dirname, jitiImport, jitiESMResolve";

/** The heap that each compiler takes for dense code. Running out of it would end the process. */
const QUICK_HEAP_PER_BYTE = 100;
const JITI_HEAP_PER_BYTE = 350;
const SMALL_BYTES = 256 * 1024;

const fits = ({ length }: Buffer, heapPerByte: number): boolean =>
  length < SMALL_BYTES ||
  length * heapPerByte < (require("node:v8") as typeof import("node:v8")).getHeapStatistics().heap_size_limit;
const textOf = (bytes: Buffer): string => new TextDecoder().decode(bytes).replace(/^#!.*/, "");
const isTypeScript = (file: string): boolean => /\.[cm]?tsx?$/.test(file);

function load(filename: string, code: string, cachedData?: Buffer): { code: string; script: Script } {
  return { code, script: new Script(code, { filename, cachedData }) };
}

/** Turns TypeScript and ES modules into functions with the same line numbers. A compiler loads only on a cache miss. */
export class Transformer {
  #jiti: Jiti | undefined;

  constructor(readonly bundles: Bundles) {}

  /**
   * In the async form an import is `await jitiImport(…)`, which allows top-level `await`. Call `saveCache` once the
   * function has run, so that what V8 compiled for that is kept too.
   */
  compile(
    file: string,
    source: Buffer,
    isAsync: boolean,
  ): { evaluate(...args: unknown[]): unknown; saveCache(): void } {
    // jiti bakes the path into `import.meta.url`, so the path is part of the key.
    const key = `${this.bundles.index.version} ${isAsync} ${file}`;
    const path = join(this.bundles.cacheDir, "source", cacheName(key));
    const { header, body } = readCacheFile<Header>(path) ?? {};
    const isCached = header?.key === key && body?.subarray(header.sourceAt, header.codeAt).equals(source);
    const cached =
      isCached && body
        ? { data: body.subarray(0, header.sourceAt), code: body.toString("utf8", header.codeAt) }
        : undefined;
    const { code, script } = cached ? load(file, cached.code, cached.data) : this.#translate(file, source, isAsync);
    return {
      evaluate: script.runInThisContext(),
      saveCache() {
        if (cached && !script.cachedDataRejected) return;
        const data = script.createCachedData();
        const places = { sourceAt: data.length, codeAt: data.length + source.length };
        writeCacheFile(path, { key, ...places }, Buffer.concat([data, source, Buffer.from(code)]));
      },
    };
  }

  #translate(file: string, source: Buffer, isAsync: boolean): ReturnType<typeof load> {
    const wrap = (body: string) => load(file, `(${isAsync ? "async " : ""}function (${PARAMETERS}) {${body}\n})`);
    const text = textOf(source);
    const shortcuts = [
      () => isAsync && readPrecompiled(this.bundles, file, source),
      // CommonJS runs as it is. `import()` would compile too, but not work.
      () => /\.c?js$/.test(file) && !/\bimport\s*(\(|\/[*/])/.test(text) && text,
      () => isAsync && fits(source, QUICK_HEAP_PER_BYTE) && quickTransform(text, isTypeScript(file)),
    ];
    for (const shortcut of shortcuts) {
      try {
        const code = shortcut();
        if (code) return wrap(code);
      } catch {
        // It is a module, or has syntax that this V8 lacks, which jiti lowers, or an error, which jiti explains.
      }
    }
    return wrap(this.transform(file, source, isAsync));
  }

  transform(file: string, bytes: Buffer, isAsync: boolean): string {
    if (!fits(bytes, JITI_HEAP_PER_BYTE)) {
      const heapMb = Math.ceil((bytes.length * JITI_HEAP_PER_BYTE) / 2 ** 20);
      throw new Error(
        `${file} is too large to compile in this Node's heap. Split it, move its libraries into node_modules, or set NODE_OPTIONS=--max-old-space-size=${heapMb}.`,
      );
    }
    const { createJiti } = this.bundles.nativeRequire("jiti") as typeof import("jiti");
    this.#jiti ??= createJiti(file, { fsCache: false, moduleCache: false, sourceMaps: false });
    const [source, ts] = [textOf(bytes), isTypeScript(file)];
    const code = this.#jiti.transform({ source, filename: file, ts, async: isAsync, retainLines: true });
    // jiti returns a syntax error as code instead of throwing it.
    const failure = /^exports\.__JITI_ERROR__ = (.*)/s.exec(code)?.[1];
    if (failure) {
      const { message, line } = JSON.parse(failure) as { message: string; line: number };
      throw new SourceError(`Syntax error: ${message.split("\n")[0]?.replace(/^[\s:]+|\s+$/g, "")}`, file, line);
    }
    return code;
  }
}
