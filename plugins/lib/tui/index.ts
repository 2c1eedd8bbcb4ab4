/** The terminal library. Its names and signatures are those of `@earendil-works/pi-tui`, with a few more. */
export type { Token, Tokens } from "marked";
export { Box, MouseRegion, type MouseRegionHandler } from "./components/box.ts";
export { firstVisible, indexAfterKey, indexAfterMouse } from "./components/choices.ts";
export {
  type Component,
  type Focusable,
  isFocusable,
  renderSafely,
  type TuiMouseButton,
  type TuiMouseEvent,
  type TuiMouseEventResult,
  type TuiMouseEventType,
} from "./components/component.ts";
export { Container } from "./components/container.ts";
export * from "./components/image.ts";
export * from "./components/lazy-list.ts";
export * from "./components/loader.ts";
export * from "./components/scroll-view.ts";
export * from "./components/select-list.ts";
export * from "./components/settings-list.ts";
export {
  HStack,
  type StackChild,
  type StackEntry,
  type StackEntryOptions,
  type StackOptions,
  VStack,
} from "./components/stack.ts";
export { Spacer, Text, TruncatedText } from "./components/text.ts";
export * from "./editor/autocomplete.ts";
export * from "./editor/editor.ts";
export * from "./editor/input.ts";
export { isValidKeyId, Key, type KeyId } from "./input/key-names.ts";
export {
  getKeybindings,
  getSelectPageIndex,
  type Keybinding,
  type KeybindingConflict,
  type KeybindingDefinition,
  type KeybindingDefinitions,
  type Keybindings,
  type KeybindingsConfig,
  KeybindingsManager,
  runBinding,
  setKeybindings,
  TUI_KEYBINDINGS,
} from "./input/keybindings.ts";
export * from "./input/keys.ts";
export { StdinBuffer, type StdinBufferEventMap, type StdinBufferOptions } from "./input/stdin-buffer.ts";
export * from "./markdown/latex.ts";
export * from "./markdown/markdown.ts";
export { Marked } from "./markdown/parser.ts";
export type { DefaultTextStyle, MarkdownOptions, MarkdownTheme } from "./markdown/renderer.ts";
export * from "./screen/alt-screen.ts";
export * from "./screen/main-screen.ts";
export type {
  OverlayAnchor,
  OverlayBounds,
  OverlayHandle,
  OverlayMargin,
  OverlayOptions,
  OverlayUnfocusOptions,
  SizeValue,
} from "./screen/overlays.ts";
export type { WheelScrollLines } from "./screen/pointer.ts";
export * from "./screen/tui.ts";
export * from "./terminal/capabilities.ts";
export {
  parseTerminalColorSchemeReport,
  type TerminalColorScheme,
  type TerminalColors,
} from "./terminal/color-query.ts";
export * from "./terminal/image-size.ts";
export {
  allocateImageId,
  calculateImageRows,
  deleteAllKittyImages,
  deleteKittyImage,
  encodeITerm2,
  encodeKitty,
  type ImageRenderOptions,
  imageFallback,
  renderImage,
} from "./terminal/images.ts";
export * from "./terminal/process-terminal.ts";
export {
  formatProgramResume,
  formatProgramResumeClear,
  formatProgramStatus,
  type ProgramResumeCommand,
  type ProgramResumeSender,
  type ProgramStatus,
  takeProgramResumeToken,
} from "./terminal/program-reports.ts";
export * from "./text/colors.ts";
export { compositeTuiLine, getOsc8LinkAtColumn, sliceByColumn, truncateToWidth } from "./text/columns.ts";
export {
  CURSOR_MARKER,
  hyperlink,
  PROMPT_MARK,
  renderFakeCursor,
  replaceControlCharacters,
  stripTerminalSequences,
} from "./text/escapes.ts";
export * from "./text/fuzzy.ts";
export * from "./text/styles.ts";
export { padToWidth, visibleWidth } from "./text/width.ts";
export { wrapTextWithAnsi } from "./text/wrap.ts";
