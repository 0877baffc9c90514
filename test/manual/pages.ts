// Takes the code blocks out of the docs, so that the tests run what users read.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/paths.ts';

export function readPage(path: string) {
  const blocks: { heading: string; language: string; text: string }[] = [];
  let heading = '';
  for (const match of readFileSync(join(ROOT, path), 'utf8').matchAll(/^#+ (.*)$|^```(\w*)\n([^]*?)^```$/gm)) {
    if (match[1]) heading = match[1];
    else blocks.push({ heading, language: match[2], text: match[3] });
  }
  const unread = new Set(blocks.filter(({ language }) => language === 'sh'));
  return {
    /** The blocks under a heading, which must have exactly that many. */
    blocks(title: string, count = 1, language = 'sh') {
      const found = blocks.filter((block) => block.heading === title && block.language === language);
      assert.equal(found.length, count, `the ${language} blocks under "${title}" in ${path}`);
      for (const block of found) unread.delete(block);
      return found.map(({ text }) => text);
    },
    /** Fails where the page has gained a command that no test runs. */
    assertAllRead: () => assert.deepEqual([...unread], []),
  };
}

/** The README's install, after the build: that needs Docker, and the test of the release covers the rest of it. */
export function readmeInstall() {
  const [, chart, setup, doctor] = readPage('README.md').blocks('Install', 4);
  return { chart, setup, doctor };
}
