import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { parseFrontmatter, stripFrontmatter } from "../../../plugins/lib/frontmatter/index.ts";

test.each([
  ["no front matter", "\n# Title\r\n", {}, "\n# Title\n"],
  ["a no-break space after a key", "---\na:\u00a0x\nb:\u00a0true\n---", { a: "x", b: true }, ""],
  [
    "a number sign in prose",
    "---\ndescription: Fix #12's C#\nb: x #c\n---",
    { description: "Fix #12's C#", b: "x" },
    "",
  ],
  ["a comment after prose", "---\ndescription: Fix it # soon\n---", { description: "Fix it" }, ""],
  ["a number sign in quotes", '---\ndescription: "Fix #12"\n---', { description: "Fix #12" }, ""],
  ["an empty block", "---\n---\nBody", {}, "Body"],
  ["a block that never closes", "---\na: 1\n", {}, "---\na: 1\n"],
  ["a rule in the body", "---\na: 1\n---\nx\n---\ny\n", { a: 1 }, "x\n---\ny"],
  ["nested values", "---\nmeta:\n  tags: [a, b] # note\n---", { meta: { tags: ["a", "b"] } }, ""],
  ["a colon in a wrapped value", "---\na: It's one\n  Use: two\nb: true\n---", { a: "It's one Use: two", b: true }, ""],
  ["a value that starts with a quoted word", '---\na: "Fast" mode\n---', { a: '"Fast" mode' }, ""],
])("%s is read", (_, text, frontmatter, body) => {
  expect(parseFrontmatter(text)).toEqual({ frontmatter, body });
  expect(stripFrontmatter(text)).toBe(body);
});

test("what cannot be repaired is refused with its line, and so is too much", () => {
  expect(() => parseFrontmatter("---\na: 1\na: 2\n---")).toThrow("line 3");
  expect(() => parseFrontmatter("---\ndescription: x\n  disable-model-invocation: true\n---")).toThrow(
    "not valid YAML",
  );
  expect(() => parseFrontmatter(`---\na: ${"x".repeat(70_000)}\n---`)).toThrow("64 KB");
  for (const opener of ["[", "{a: ", "- ", "? "])
    expect(() => parseFrontmatter(`---\na:\n  ${opener.repeat(10_000)}\n---`)).toThrow("100 levels");
  const wide = Array.from({ length: 500 }, (_, n) => `- [${n}]`).join("\n");
  expect(parseFrontmatter(`---\na:\n${wide}\n---`).frontmatter.a).toHaveLength(500);
});

test("100 levels are read and 101 are not, and colons in many values count as none", () => {
  const nested = (levels) => parseFrontmatter(`---\na: ${"[".repeat(levels - 1)}1${"]".repeat(levels - 1)}\n---`);
  expect(nested(100).frontmatter.a.flat(Infinity)).toEqual([1]);
  expect(() => nested(101)).toThrow("100 levels");
  const prose = Array.from({ length: 200 }, (_, n) => `k${n}: Use when: asked`).join("\n");
  expect(parseFrontmatter(`---\n${prose}\n---`).frontmatter.k199).toBe("Use when: asked");
});

test("any fields come back as they were written, with either line end", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab -:#'\"[>é\n") });
  const fields = fc.dictionary(
    fc.stringMatching(/^[a-z]{1,5}$/),
    fc.oneof(
      text.map((each) => each.trim()),
      fc.boolean(),
    ),
  );
  fc.assert(
    fc.property(fields, text, fc.constantFrom("\n", "\r\n"), (frontmatter, body, lineEnd) => {
      const file = `---\n${stringify(frontmatter)}---\n${body}`.replaceAll("\n", lineEnd);
      expect(parseFrontmatter(file)).toEqual({ frontmatter, body: body.trim() });
    }),
    { seed: 3, numRuns: 200 },
  );
});
