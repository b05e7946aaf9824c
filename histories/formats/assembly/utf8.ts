/** UTF-8, as table 3-7 of the Unicode standard has it: no overlong form, no surrogate, nothing past U+10FFFF. */

export function isUtf8(text: usize, length: usize): bool {
  const stop = text + length;
  let at = text;
  while (true) {
    const ascii = ctz<i32>(i8x16.bitmask(v128.load(at)) | 0x10000);
    at += ascii;
    if (at >= stop) return true;
    if (ascii === 16) continue;
    const lead = load<u8>(at) as u32;
    const size: usize = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc2 || lead > 0xf4 || at + size > stop) return false;
    const second = load<u8>(at, 1) as u32;
    if (second < (lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80)) return false;
    if (second > (lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf)) return false;
    for (let i: usize = 2; i < size; i++) if ((load<u8>(at + i) & 0xc0) !== 0x80) return false;
    at += size;
  }
}

/** Writes the character, and returns where it ends. */
export function encode(character: u32, at: usize): usize {
  if (character < 0x80) {
    store<u8>(at, character);
    return at + 1;
  }
  const tail: u32 = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  store<u8>(at, (0xff80 >> tail) | (character >> (6 * tail)));
  for (let i: u32 = 1; i <= tail; i++) store<u8>(at + i, 0x80 | ((character >> (6 * (tail - i))) & 0x3f));
  return at + tail + 1;
}
