import { cpSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { edgeNode, hosts, TUNNEL_IP, tunnelService } from '../support/objects.ts';
import { ROOT } from '../support/paths.ts';
import { runProcess, scratch } from '../support/process.ts';
import { test } from '../support/test.ts';

async function succeed(cwd, command, ...args) {
  const result = await runProcess(command, args, { cwd });
  expect(result, result.stderr).toMatchObject({ status: 0 });
  return result.stdout;
}

/** The work tree as a repository of its own, so that building it does not disturb the other tests. */
async function copyOfCheckout() {
  const copy = scratch();
  for (const entry of ['package.json', 'package-lock.json', 'tsconfig.json', '.gitignore', 'scripts', 'src']) {
    cpSync(join(ROOT, entry), join(copy, entry), { recursive: true });
  }
  await succeed(copy, 'git', 'init');
  await succeed(copy, 'git', 'add', '.');
  await succeed(
    copy,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@localhost',
    'commit',
    '--no-gpg-sign',
    '-m',
    'copy',
  );
  return copy;
}

const sources = {
  'npm pack': async () => {
    const copy = await copyOfCheckout();
    symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
    await succeed(copy, 'npm', 'pack');
    return join(
      copy,
      readdirSync(copy).find((file) => file.endsWith('.tgz')),
    );
  },
  'a git URL': async () => `git+file://${await copyOfCheckout()}`,
};

test.for(Object.keys(sources))('installed from %s, it syncs records', async (source, { cluster, start }) => {
  const project = scratch();
  writeFileSync(join(project, 'package.json'), '{}');
  await succeed(project, 'npm', 'install', '--prefer-offline', await sources[source]());
  await cluster.create(tunnelService(), edgeNode('edge'));
  await start([], { command: [join(project, 'node_modules/.bin/tunnel-dns-controller')] });
  await expect.poll(() => cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));
});
