// Plans the records of API objects, with no cluster.
import { planRecords } from '../../src/plan/records/records.ts';
import { SOURCES, toSnapshot } from '../../src/sources/table.ts';
import { recordsConfigMap, tunnelService } from './objects.ts';
import { settingsFrom } from './settings.ts';

const DEFAULTS = settingsFrom();

/** A `service` of null does not exist. `published` is the output's text, and `config` the config's data. */
export function snapshotOf(nodes, { args, service = tunnelService(), published, config, pods, webhooks } = {}) {
  const settings = args ? settingsFrom(args) : DEFAULTS;
  const objects = {
    nodes,
    service: service ? [service] : [],
    config: config ? [{ data: config }] : [],
    output: published === undefined ? [] : [recordsConfigMap(published)],
    apiServersByComponent: pods,
    validatingWebhooks: webhooks,
  };
  const snapshot = toSnapshot(settings, (name) => objects[name]?.map((one) => SOURCES[name].toFacts(one, settings)));
  return { snapshot, settings };
}

export function planOf(nodes, options = {}) {
  const { snapshot, settings } = snapshotOf(nodes, options);
  return planRecords(snapshot, settings);
}

export const reasons = ({ problems }) => problems.map(({ reason, subject }) => `${reason} ${subject}`);
