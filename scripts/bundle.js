// Bundles the program into one file that runs both as an ES module and as CommonJS, which the single executable needs.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { licenseText, packagesOf } from './licenses.js';

export const LICENSES = 'THIRD_PARTY_LICENSES.txt';

/** KubeConfig imports these for API clients that we do not use. They are most of its memory. */
const UNUSED = {
  './gen/index.js': ['createConfiguration', 'ServerConfiguration'],
  'node-fetch': ['Headers'],
};

/** KubeConfig needs these only for some ways to log in, so each is loaded on its first use. */
const LAZY = {
  'openid-client': ['discovery', 'refreshTokenGrant'],
  'jsonpath-plus': ['JSONPath'],
  'socks-proxy-agent': ['SocksProxyAgent'],
  hpagent: ['HttpProxyAgent', 'HttpsProxyAgent'],
};

const unusedExport = (name) => `export function ${name}() { throw new Error('${name} is not in the bundle'); }`;
const lazyExport = (name, path) => `export function ${name}(...args) {
  const real = require('${path}').${name};
  return new.target ? new real(...args) : real(...args);
}`;

/** If a new version of the library imports a name that is not listed here, the build fails. */
const leanKubeConfig = {
  name: 'lean-kubeconfig',
  setup(bundler) {
    bundler.onResolve({ filter: /./ }, ({ path, importer, resolveDir, namespace }) => {
      const isFromLibrary = namespace === 'file' && /@kubernetes[\\/]client-node[\\/]/.test(importer);
      const isReplaced = Object.hasOwn(UNUSED, path) || Object.hasOwn(LAZY, path);
      return isFromLibrary && isReplaced ? { path, namespace: 'lean', pluginData: resolveDir } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: 'lean' }, ({ path, pluginData }) => ({
      contents: (UNUSED[path]?.map(unusedExport) ?? LAZY[path].map((name) => lazyExport(name, path))).join('\n'),
      resolveDir: pluginData,
    }));
  },
};

/** Writes main.js and the licenses into `folder`. Returns the packages that are in the bundle. */
export async function bundle(folder) {
  const { metafile } = await build({
    entryPoints: ['src/main.ts'],
    outfile: join(folder, 'main.js'),
    bundle: true,
    platform: 'node',
    // An import of a built-in module evaluates all its exports: that of node:http would load a whole HTTP client.
    format: 'cjs',
    target: 'node20',
    // V8 keeps the source text in memory. Names stay, so that stack traces and profiles can be read.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    banner: {
      js: [
        '#!/usr/bin/env node',
        "'use strict';",
        // An ES module has no require. Libraries try a few optional packages, which must not be looked for on the disk.
        "var require = (name) => process.getBuiltinModule(name) ?? require('assert').fail(name + ' is not bundled');",
      ].join('\n'),
    },
    plugins: [leanKubeConfig],
    // The same, without the tables of Asian encodings, which no BOM selects.
    alias: { '@exodus/bytes/encoding.js': '@exodus/bytes/encoding-lite.js' },
    metafile: true,
    logLevel: 'warning',
    logOverride: { 'import-is-undefined': 'error' },
  });
  const inputs = Object.entries(Object.values(metafile.outputs)[0].inputs);
  const packages = packagesOf(inputs.filter(([, { bytesInOutput }]) => bytesInOutput > 0).map(([path]) => path));
  writeFileSync(join(folder, LICENSES), licenseText(packages));
  return packages;
}
