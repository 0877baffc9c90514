// Bundles the program into one file that runs both as an ES module and as CommonJS, which the single executable needs.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { licenseText, packagesOf } from './licenses.js';

export const LICENSES = 'THIRD_PARTY_LICENSES.txt';

/** KubeConfig imports these for what we do not use: API clients, its loader and oidc's refresh. */
const UNUSED = {
  './gen/index.js': ['createConfiguration', 'ServerConfiguration'],
  'node-fetch': ['Headers'],
  'js-yaml': ['default'],
  'openid-client': ['discovery', 'refreshTokenGrant'],
};

/** KubeConfig needs these only for some ways to log in, so each is loaded on its first use. */
const LAZY = {
  'jsonpath-plus': ['JSONPath'],
  'socks-proxy-agent': ['SocksProxyAgent'],
  hpagent: ['HttpProxyAgent', 'HttpsProxyAgent'],
};

const unusedExport = (name) => `function _${name}() { throw new Error('${name} is not in the bundle'); }
export { _${name} as ${name} };`;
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
    alias: {
      // The same, without the tables of Asian encodings, which no BOM selects.
      '@exodus/bytes/encoding.js': '@exodus/bytes/encoding-lite.js',
      // The same as ES modules. The build for Node reads process.env for each token, which takes a sixth of its time.
      yaml: './node_modules/yaml/browser/index.js',
    },
    metafile: true,
    logLevel: 'warning',
    logOverride: { 'import-is-undefined': 'error' },
  });
  const inputs = Object.entries(Object.values(metafile.outputs)[0].inputs);
  const packages = packagesOf(inputs.filter(([, { bytesInOutput }]) => bytesInOutput > 0).map(([path]) => path));
  writeFileSync(join(folder, LICENSES), licenseText(packages));
  return packages;
}
