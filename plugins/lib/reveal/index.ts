/** What draws nothing, passes for a space, reorders its neighbours or drives the terminal. U+2800 is blank Braille. */
const HIDDEN = String.raw`(?![\t\n ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]`;

const PICTURE = String.raw`\p{Extended_Pictographic}`;
const JOINED_SCRIPTS = "Arab Syrc Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh".split(" ");
const JOINED = `[${JOINED_SCRIPTS.map((script) => String.raw`\p{sc=${script}}`).join("")}]`;
/** Invisible characters whose effect can be seen: in an emoji, or between the letters of a script that joins them. */
const SPELLING = [
  String.raw`(?<=${PICTURE})\uFE0F`,
  String.raw`(?<=${PICTURE}[\uFE0F\p{Emoji_Modifier}]?)\u200D(?=${PICTURE})`,
  String.raw`(?<=${JOINED})[\u200C\u200D](?=${JOINED})`,
];
/** Colours and attributes, but for 8, which conceals. A link is not among them, since its address is not shown. */
const COLOUR = String.raw`\x1b\[(?:[34]8;5;\d+|[34]8;2;\d+;\d+;\d+|(?!(?:\d*;)*0*8[;m])[\d;]*)m`;
/** What a plugin may have written on purpose. */
const STYLING = [COLOUR, String.raw`\p{Zs}`, String.raw`\r\n`];

function escapeOf(character: string): string {
  const hex = Number(character.codePointAt(0)).toString(16).toUpperCase();
  return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, "0")}`;
}

/** Writes each character that could disguise `text` as an escape such as `\u202E`. Nothing is left out. */
export function reveal(text: string, { isStyled = false } = {}): string {
  if (!/[^\t\n -~]/.test(text)) return text;
  const kept = [...SPELLING, ...(isStyled ? STYLING : [])].join("|");
  return text.replace(new RegExp(`(?=${HIDDEN})(?:(${kept})|[^])`, "gu"), (found, asIs) => asIs ?? escapeOf(found));
}
