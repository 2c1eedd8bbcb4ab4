import { encodeFrameWithTail, FrameDecoder } from "pi-lib/protocol";
import { expect, test } from "vitest";
import { encodeItem, History } from "../../../plugins/server/serve/history.ts";

const MIB = 1024 * 1024;
const item = (id, length = 1000) => ({
  id: String(id),
  role: "user",
  content: [{ type: "text", text: "x".repeat(length) }],
  timestamp: 1,
});
const idsIn = (tail) =>
  [...new FrameDecoder().push(Buffer.concat(encodeFrameWithTail([[]], tail)))][0][0].map(({ id }) => Number(id));

test("the snapshots of a growing transcript share its bytes, and each stays as it was taken", () => {
  const history = new History();
  const ids = Array.from({ length: 300 }, (_, id) => id);
  const snapshots = ids.map((id) => {
    history.add(encodeItem(item(id)));
    return history.followedBy([item(-1, 1)]);
  });
  expect(snapshots.map(idsIn)).toEqual(ids.map((id) => [...ids.slice(0, id + 1), -1]));
  const memory = new Set(snapshots.flatMap(({ parts }) => parts.map(({ buffer }) => buffer)));
  expect([...memory].reduce((sum, { byteLength }) => sum + byteLength, 0)).toBeLessThan(2 * MIB);
});

test("a full transcript leaves out its oldest items, and no snapshot that was taken before changes", () => {
  const history = new History();
  expect(idsIn(history.followedBy([]))).toEqual([]);
  for (const id of [0, 1, 2]) history.add(encodeItem(item(id, 4 * MIB)));
  const before = history.followedBy([]);
  expect(idsIn(history.followedBy([item(8, 4 * MIB)]))).toEqual([1, 2, 8]);
  expect(idsIn(history.followedBy([item(8, 9 * MIB), item(9, 9 * MIB)]))).toEqual([9]);
  history.add(encodeItem(item(3, 4 * MIB)));
  expect([history.followedBy([]), before].map(idsIn)).toEqual([
    [1, 2, 3],
    [0, 1, 2],
  ]);
});
