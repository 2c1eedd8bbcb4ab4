/**
 * A shortcut past jiti for ordinary modules. Sucrase rewrites tokens without building a tree, which takes a tenth of the
 * time of jiti's Babel and so lets a save go live at once. It only gets sources for which its code means what jiti's does.
 */

/** What sucrase drops or wires differently. A match in a comment or a string only costs time. */
const LEFT_TO_JITI = new RegExp(
  [
    /\b(namespace|module|enum)\s+[\w$.]+\s*\{/,
    /\bexport\s*([{*=]|(let|var|import)\b|const\s*[[{])/,
    /\bimport\s*\{\s*\}/,
    /^\s*@/,
    // The patterns below must match nothing but what sucrase wrote.
    /\brequire\s*\(|_interopRequire|_pimeta/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "m",
);

const STATIC_IMPORT = /(var \S+ = )?require(\('[^'\n]*'\);(?: var \S+ = _interopRequire\w+\(\S+\);)?)/g;
const DYNAMIC_IMPORT = "Promise.resolve().then(() => _interopRequireWildcard(require(";
const SEVERAL_EXPORTS = /; exports\.[\w$]+ = [\w$]+,/;
const EXPORTED_FUNCTION = /^export (default )?(?:async )?function\*? ([\w$]+)/gm;

/** Sucrase's own helper would read every getter of a module, and so load all that the module puts off. */
const WILDCARD = `function _interopRequireWildcard(m) { return m?.__esModule ? m : Object.defineProperties({}, {
  ...Object.getOwnPropertyDescriptors(m ?? {}), default: { value: m, enumerable: true } }); }`;
const META = `({ meta: { url: require("node:url").pathToFileURL(__filename).href, filename: __filename, dirname: __dirname, env: process.env, resolve: jitiESMResolve } });`;

/** The code that jiti's async form would give, or undefined if the source is not for this shortcut. */
export function quickTransform(source: string, isTypeScript: boolean): string | undefined {
  if (!/^export /m.test(source) || LEFT_TO_JITI.test(source)) return undefined;
  const { transform } = require("sucrase") as typeof import("sucrase");
  // Under the name of an import, `import.meta` is rewritten where it is code, and left where it is text.
  const input = source.includes("import.meta")
    ? `import { meta as _pimeta_ } from "pimeta";${source.replaceAll("import.meta", "_pimeta_")}`
    : source;
  let code: string;
  try {
    ({ code } = transform(input, {
      transforms: isTypeScript ? ["typescript", "imports"] : ["imports"],
      disableESTransforms: true,
    }));
  } catch {
    return undefined; // jiti knows more syntax, and explains errors better
  }
  if (SEVERAL_EXPORTS.test(code)) return undefined;

  // As in an ES module, exported functions exist first, and all imports run before the first statement.
  let opening = '"use strict"; Object.defineProperty(exports, "__esModule", { value: true });';
  for (const [, isDefault, name] of source.matchAll(EXPORTED_FUNCTION))
    opening += `if (typeof ${name} === "function") exports.${isDefault ? "default" : name} = ${name};`;
  const body = code
    .replaceAll("_pimeta_", "import.meta")
    .replaceAll(DYNAMIC_IMPORT, "_interopRequireLater((jitiImport(")
    .replace(STATIC_IMPORT, (_, variable = "", rest: string) => {
      opening += variable + (rest === "('pimeta');" ? META : `await jitiImport${rest}`);
      return ";";
    });
  return `${opening}${body}\n${WILDCARD}\nfunction _interopRequireLater(m) { return m.then(_interopRequireWildcard); }`;
}
