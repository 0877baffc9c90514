import { Counter, type CounterConfiguration, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { VERSION } from '../lib/product.ts';

type Definition<L extends string> = Omit<CounterConfiguration<L>, 'collect'>;

const SECONDS_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60];

/** Names and labels are public. Only `wiring`, with one series for each control-plane host, takes them from the cluster. */
export class Metrics {
  readonly registry = new Registry();

  readonly records = this.#gauge('records', 'Planned record lines.', ['kind']);
  readonly problems = this.#gauge('problems', 'Conditions that need an operator.', ['reason']);
  readonly reconciles = this.#counter('reconcile_total', 'Reconciles.', ['controller', 'result']);
  readonly reconcileDuration = this.#histogram('reconcile_duration_seconds', 'Time of a reconcile.', ['controller']);
  readonly lastSync = this.#gauge(
    'last_sync_timestamp_seconds',
    'When the records were last written, or matched the plan.',
    [],
  );
  readonly changeToWrite = this.#histogram('change_to_write_seconds', 'Time from a change to its write.', ['target']);
  readonly writes = this.#counter('writes_total', 'Successful writes.', ['target']);
  readonly resyncCorrections = this.#counter('resync_corrections_total', 'Objects that a resync corrected.', []);
  readonly watchRestarts = this.#counter('watch_restarts_total', 'Watch restarts.', ['resource', 'reason']);
  readonly apiRequests = this.#counter('api_requests_total', 'Requests to the API server.', ['method', 'code']);
  readonly configmapBytes = this.#gauge('configmap_bytes', 'Size of the ConfigMap with the planned records.', []);
  readonly leader = this.#gauge('leader', '1 on the replica that writes to the cluster.', []);
  readonly apiServers = this.#gauge('apiservers', 'kube-apiserver pods on control-plane nodes.', ['prefers_hostname']);
  readonly apiServerNameservers = this.#gauge('apiserver_nameservers', 'The same pods, by their first nameserver.', [
    'in_cluster',
  ]);
  readonly wiring = this.#gauge('wiring', 'Always 1: the state of a control-plane host.', ['node', 'state', 'reason']);
  readonly logLinesDropped = this.#counter('log_lines_dropped_total', 'Log lines that could not be written.', []);

  constructor() {
    this.#gauge('build_info', 'Always 1.', ['version', 'node_version']).labels(VERSION, process.version).set(1);
    // The default precision would wake an idle process a hundred times a second.
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    // These are gauges named like counters, which promtool refuses. The same counts stay in gauges with labels.
    for (const kind of ['handles', 'requests', 'resources']) {
      this.registry.removeSingleMetric(`nodejs_active_${kind}_total`);
    }
  }

  #gauge<L extends string>(name: string, help: string, labelNames: L[]): Gauge<L> {
    return new Gauge(this.#definition(name, help, labelNames));
  }

  #counter<L extends string>(name: string, help: string, labelNames: L[]): Counter<L> {
    return new Counter(this.#definition(name, help, labelNames));
  }

  #histogram<L extends string>(name: string, help: string, labelNames: L[]): Histogram<L> {
    return new Histogram({ ...this.#definition(name, help, labelNames), buckets: SECONDS_BUCKETS });
  }

  #definition<L extends string>(name: string, help: string, labelNames: L[]): Definition<L> {
    return { name: `tunnel_dns_${name}`, help, labelNames, registers: [this.registry] };
  }
}
