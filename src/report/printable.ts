/** Text from a history must stay text on a terminal. */

/** Spells out the characters that could move the cursor, change colours or reorder the line. Line ends stay. */
export function printable(text: string): string {
  return text.replace(/(?!\n)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, spelt);
}

export function spelt(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** The same for a name, which could otherwise supply a line of its own. */
export function printableLine(text: string): string {
  return printable(text).replaceAll("\n", "\\u000a");
}
