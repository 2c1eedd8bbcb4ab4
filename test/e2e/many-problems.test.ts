import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openTerminal } from "../support/terminal.ts";
import { createWorld, ROOT } from "../support/world.ts";

const many = (entry, length = 5020) => Object.fromEntries(Array.from({ length }, (_, index) => entry(index)));
const { colors } = JSON.parse(readFileSync(`${ROOT}/.pi/themes/harbour.json`, "utf8"));
const allAs = (value) => Object.fromEntries(Object.keys(colors).map((token) => [token, value]));
const theme = { name: "t", colors: allAs("#112233") };

test.each([
  ["themes/t.json", "is not known", { ...theme, colors: { ...theme.colors, ...many((n) => [`x${n}`, 1]) } }],
  ["keybindings.json", "unknown action", many((n) => [`x${n}`, "ctrl+x"])],
  ["keybindings.json", "is not a key", many((n) => [`x${n}`, "nothing"])],
  ["settings.json", "is not a setting", { sandbox: many((n) => [`x${n}`, 1]) }],
  ["mcp.json", "cannot be used", { mcpServers: many((n) => [`x${n}`, {}]) }],
  [
    "models.json",
    "there is no api",
    { providers: { p: { models: Object.values(many((n) => [n, { id: "m", api: `x${n}` }])) } } },
  ],
  ["models.json", "correct the provider", { providers: many((n) => [`p${n}`, { baseUrl: 5 }]) }],
])('%s says "%s" 20 times, and counts the rest', async (file, problem, content) => {
  const world = await createWorld({ files: { "~/.pi/agent/themes/t.json": theme, [`~/.pi/agent/${file}`]: content } });
  const terminal = await openTerminal(world, ["--use-theme", "t"], {
    columns: 400,
    rows: 80,
    ready: /has\s+5000\s+more\s+to\s+correct/,
  });
  expect(terminal.text().replace(/\s+/g, " ").split(problem)).toHaveLength(21);
});

test("a theme's colours may all lie at the end of a long chain of variables", async () => {
  const vars = { ...many((n) => [`v${n}`, `v${n + 1}`]), v5020: "#112233" };
  const probe = `export default (pi) => pi.on("session_start", (_, { ui }) => ui.notify(JSON.stringify(ui.getTheme("t").getFgAnsi("error"))));`;
  const files = {
    "~/.pi/agent/themes/t.json": { name: "t", vars, colors: allAs("v0") },
    "~/.pi/agent/extensions/p.ts": probe,
  };
  const terminal = await openTerminal(await createWorld({ files }), [], { env: { COLORTERM: "truecolor" } });
  await terminal.waitFor("38;2;17;34;51m");
});
