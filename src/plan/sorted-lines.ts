// Edits a text of sorted, distinct lines with no final newline, without splitting or sorting all of it.

/** Takes the lines of `before`, which must all be in `text`, out of it, and puts in those of `after`. */
export function replaceLines(text: string, before: string, after: string): string {
  const [removed, added] = [linesOf(before), linesOf(after)];
  const parts: string[] = [];
  let copied = 0;
  for (const line of [...new Set([...removed, ...added])].sort()) {
    const offset = offsetOf(text, line);
    if (offset > copied) parts.push(text.slice(copied, offset - 1));
    if (added.has(line)) parts.push(line);
    copied = removed.has(line) ? offset + line.length + 1 : offset;
  }
  if (copied < text.length) parts.push(text.slice(copied));
  return parts.join('\n');
}

function linesOf(text: string): Set<string> {
  return new Set(text === '' ? [] : text.split('\n'));
}

/** Where `line` is, or would be, by binary search. */
function offsetOf(text: string, line: string): number {
  let [low, high] = [0, text === '' ? 0 : text.length + 1];
  while (low < high) {
    const start = text.lastIndexOf('\n', ((low + high) >> 1) - 1) + 1;
    const newline = text.indexOf('\n', start);
    const end = newline < 0 ? text.length : newline;
    if (text.slice(start, end) < line) low = end + 1;
    else high = start;
  }
  return low;
}
