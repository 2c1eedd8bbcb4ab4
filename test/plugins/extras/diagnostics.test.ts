import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { call } from "../../support/model-server.ts";
import { createWorld, ROOT, until } from "../../support/world.ts";

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const isAlive = (pid) => existsSync(`/proc/${pid}/exe`);

const typescript = {
  command: `node ${ROOT}/node_modules/typescript/bin/tsc --lsp --stdio`,
  languages: { ".ts": "typescript" },
};
const write = (path, content) => call("write", { path, content });

test("TypeScript's language server reports the errors of an edit, and nothing once they are mended", async () => {
  const world = await createWorld({
    settings: { diagnostics: { servers: { typescript }, timeoutSeconds: 50 } },
    files: { "tsconfig.json": { compilerOptions: { strict: true, types: [] } }, "lib.ts": "export const n = 1;\n" },
    replies: [
      write("my app.ts", `import { n } from "./lib";\nexport const text: string = n;\n`),
      call("edit", { path: "lib.ts", edits: [{ oldText: "1", newText: '"one"' }] }),
      call("edit", { path: "my app.ts", edits: [{ oldText: "text", newText: "word" }] }),
      write("notes.md", "const a: string = 1"),
    ],
  });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stderr: "" });
  const [broken, ...sound] = world.server.toolResults();
  expect(broken).toMatch(/now finds these errors:\nmy app.ts:2:14 Type 'number' is not assignable to type 'string'/);
  expect(sound.filter((text) => text.includes("language server"))).toEqual([]);
});

test("a server that pushes is heard, and one that is missing or silent is named without costing the edit", async () => {
  const pusher = `const rpc = require("${ROOT}/node_modules/vscode-jsonrpc/node"), link = rpc.createMessageConnection(process.stdin, process.stdout);
    link.onRequest("initialize", () => ({ capabilities: {} }));
    link.onNotification("textDocument/didOpen", ({ textDocument: { uri, text } }) => {
      const range = { start: { line: 0, character: 0 } };
      for (const diagnostics of [[], [{ range, message: text }, { range, message: "a hint", severity: 4 }]]) link.sendNotification("textDocument/publishDiagnostics", { uri, diagnostics });
    });
    link.listen();`;
  const server = (command, ending) => ({ command, languages: { [ending]: "x" } });
  const servers = {
    pusher: server("node pusher.cjs", "a"),
    missing: server("no-such-server", ".b"),
    silent: server("echo $$ > pid; sleep 60", "*.c"),
  };
  const world = await createWorld({
    settings: { diagnostics: { servers, timeoutSeconds: 4 } },
    files: { "pusher.cjs": pusher },
    replies: [write("x.a", "one"), write("x.a", "two"), write("x.b", ""), write("x.C", "kept")],
  });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stderr: "" });
  expect(world.server.toolResults()).toEqual(
    matching(
      /errors:\nx.a:1:1 one$/,
      /errors:\nx.a:1:1 two$/,
      /"missing" did not check.*code 127.*not found/,
      /"silent" did not check this file: no answer in 4 s/,
    ),
  );
  expect(world.read("x.C")).toBe("kept");
  await until(() => !isAlive(world.read("pid").trim()));
});
