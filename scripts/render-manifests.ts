// Renders the plain manifests from the chart. A test fails while the two differ.
import { writeFileSync } from 'node:fs';
import {
  AGENT_MANIFESTS,
  HOST_RESOLVER_MANIFESTS,
  MANIFESTS,
  renderAgentManifests,
  renderHostResolverManifests,
  renderManifests,
} from '../test/support/chart.ts';
import { requireTools } from '../test/support/tools/require-tools.ts';

requireTools(['helm']);
writeFileSync(MANIFESTS, await renderManifests());
writeFileSync(HOST_RESOLVER_MANIFESTS, await renderHostResolverManifests());
writeFileSync(AGENT_MANIFESTS, await renderAgentManifests());
console.log(`Wrote ${MANIFESTS}, ${HOST_RESOLVER_MANIFESTS} and ${AGENT_MANIFESTS}`);
