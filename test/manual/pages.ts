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

/** The install without the agent, which needs a real kubelet. */
export function installByHand() {
  const [chart] = readPage('docs/install.md').blocks('Values');
  const [setup, doctor] = readPage('docs/setup.md').blocks('`setup apiserver`', 2);
  return { chart, setup, doctor };
}

/** The README's Helm command, on one line. The end-to-end test on kubeadm runs it. */
export function readmeHelmCommand() {
  const [install] = readPage('README.md').blocks('Install', 2);
  return install.replace(/\\\n */g, '').match(/^helm .*/m)[0];
}
