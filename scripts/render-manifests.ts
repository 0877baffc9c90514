// Renders the plain manifests from the chart. A test fails while the two differ.
import { writeFileSync } from 'node:fs';
import {
  HOST_RESOLVER_MANIFESTS,
  MANIFESTS,
  renderHostResolverManifests,
  renderManifests,
} from '../test/support/chart.ts';
import { requireTools } from '../test/support/require-tools.ts';

requireTools(['helm']);
writeFileSync(MANIFESTS, await renderManifests());
writeFileSync(HOST_RESOLVER_MANIFESTS, await renderHostResolverManifests());
console.log(`Wrote ${MANIFESTS} and ${HOST_RESOLVER_MANIFESTS}`);
