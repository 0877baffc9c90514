// A CycloneDX list of what is shipped. `npm sbom` would list the build's tools too, since all are devDependencies.

function component({ name, version, license }, type = 'library', registry = 'npm') {
  const purl = `pkg:${registry}/${name.replace('@', '%40')}@${version}`;
  return { type, 'bom-ref': purl, name, version, purl, licenses: [{ expression: license }] };
}

/** `runtime` is the Node inside the executable. */
export function sbomOf(product, packages, runtime) {
  const self = component(product, 'application');
  const components = [...packages.map((one) => component(one)), component(runtime, 'platform', 'generic')];
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    version: 1,
    metadata: { component: self },
    components,
    dependencies: [{ ref: self['bom-ref'], dependsOn: components.map((one) => one['bom-ref']) }],
  };
}
