/**
 * Windows may save UTF-16 with or without a byte order mark. YAML and PEM start with ASCII, which reveals the encoding.
 */
export function decode(bytes: Uint8Array): string {
  const [first, second] = bytes;
  const isLittle = (first === 0xff && second === 0xfe) || second === 0;
  const isBig = (first === 0xfe && second === 0xff) || first === 0;
  const text = new TextDecoder(isBig ? 'utf-16be' : isLittle ? 'utf-16le' : 'utf-8').decode(bytes);
  // No-break spaces come from text pasted from a web page, and are never meant in our files.
  return text
    .replaceAll('\uFEFF', '')
    .replaceAll('\u00A0', ' ')
    .replace(/\r+\n?/g, '\n');
}
