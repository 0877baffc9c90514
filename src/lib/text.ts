import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

const QUOTE_LIMIT = 100;
const END_LENGTH = 160;

/** Escapes line breaks, terminal controls and invisible characters, so that untrusted text stays text. */
export function printable(text: string): string {
  return text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}

export function printableLines(lines: readonly string[]): string {
  return lines.map((line) => `${printable(line)}\n`).join('');
}

export function truncate(text: string, limit: number): string {
  return text.length > limit ? `${text.slice(0, limit)}...` : text;
}

/** Cuts out the middle. A Go error, like a log, gives its reason last. */
export function abridge(text: string): string {
  return text.length > 2 * END_LENGTH ? `${text.slice(0, END_LENGTH)} ... ${text.slice(-END_LENGTH)}` : text;
}

/** An untrusted value, made short and safe for a message. */
export function quote(text: string): string {
  return printable(JSON.stringify(truncate(text, QUOTE_LIMIT)));
}

/** Splits a list as people type it: by commas (full-width too), semicolons, spaces or line breaks. */
export function splitList(text: string): string[] {
  return text.split(/[\s,;\uff0c\uff1b]+/).filter((entry) => entry !== '');
}

/** The first `limit` items, then a count of the rest. */
export function capped(items: readonly string[], limit: number): string[] {
  return items.length > limit ? [...items.slice(0, limit), `and ${items.length - limit} more`] : [...items];
}

/** How often a global pattern matches. Unlike `match`, it keeps none of the matches. */
export function countOf(pattern: RegExp, text: string): number {
  let count = 0;
  while (pattern.test(text)) count++;
  return count;
}

/** UTF-8, unless a BOM says UTF-16, as in files that Windows PowerShell saved. */
export const decodeText: (bytes: Uint8Array) => string = legacyHookDecode;
