// Edits and compares texts of sorted, distinct lines with no final newline, without splitting or sorting all of them.

/** Equal text is passed over in blocks of about this length. */
const BLOCK_LENGTH = 1_024;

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

/** The lines that only one of the two texts has. Undefined for more than `limit`. */
export function differingLines(a: string, b: string, limit: number): string[] | undefined {
  const lines: string[] = [];
  let [i, j] = [0, 0];
  while ((i < a.length || j < b.length) && lines.length <= limit) {
    const block = a.slice(i, a.indexOf('\n', i + BLOCK_LENGTH) + 1);
    if (block !== '' && block === b.slice(j, j + block.length)) {
      [i, j] = [i + block.length, j + block.length];
      continue;
    }
    const [left, right] = [lineAt(a, i), lineAt(b, j)];
    const first = right === '' || (left !== '' && left < right) ? left : right;
    if (left === first) i += left.length + 1;
    if (right === first) j += right.length + 1;
    if (left !== right) lines.push(first);
  }
  return lines.length > limit ? undefined : lines;
}

/** Empty past the end. */
function lineAt(text: string, start: number): string {
  const newline = text.indexOf('\n', start);
  return text.slice(start, newline < 0 ? undefined : newline);
}

function linesOf(text: string): Set<string> {
  return new Set(text === '' ? [] : text.split('\n'));
}

/** Where `line` is, or would be, by binary search. */
function offsetOf(text: string, line: string): number {
  let [low, high] = [0, text === '' ? 0 : text.length + 1];
  while (low < high) {
    const start = text.lastIndexOf('\n', ((low + high) >> 1) - 1) + 1;
    const other = lineAt(text, start);
    if (other < line) low = start + other.length + 1;
    else high = start;
  }
  return low;
}
