// Asks a build of the program what it offers, and has it write what it stores. Wording is left out: it may change.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Cluster, CONFIG_MAPS } from '../support/cluster.ts';
import { bareEnv, type Controller } from '../support/controller.ts';
import { configMap, edgeHosts, recordsConfigMap } from '../support/objects.ts';
import { runProcess, scratch } from '../support/process.ts';
import { MANIFESTS, PLANS } from './cases.ts';

const DEPLOYMENTS = '/apis/apps/v1/namespaces/kube-system/deployments';

const variableOf = (flag: string) => `TUNNEL_DNS_${flag.toUpperCase().replaceAll('-', '_')}`;

/** `program` is the path of its `main.js`. */
export function buildAt(program: string) {
  const run = (args: string[], env = {}, input?: string) =>
    runProcess(process.execPath, [program, ...args], { env: bareEnv(env), input });

  return {
    run,

    /** Each flag with its choices, its default where that is a value, and the variable that a bad value is traced to. */
    async flags(command: string) {
      const { stdout } = await run([...command.split(' '), '--help']);
      const entries = [...stdout.matchAll(/^ {2}--([a-z-]+) [<[](\S+)[>\]](.*(?:\n {4}.*)*)/gm)];
      const badValues = Object.fromEntries(entries.map(([, name]) => [variableOf(name), '(?']));
      const { stderr } = await run(command.split(' '), badValues);
      const described = entries.map(([, name, operand, help]) => ({
        choices: operand.includes('|') ? operand.split('|') : undefined,
        defaults: /\(default: (\S+?)(?:, or for raven (\S+))?\)/
          .exec(help.replace(/\s+/g, ' '))
          ?.slice(1)
          .filter(Boolean),
        variable: stderr.match(new RegExp(`\\b${variableOf(name)}\\b`))?.[0],
      }));
      return Object.fromEntries(entries.map(([, name], index) => [`--${name}`, described[index]]));
    },

    async plan(name: string, through: 'flags' | 'variables') {
      const [items, settings] = PLANS[name];
      const print = (output: string) => {
        const all = Object.entries({ ...settings, from: '-', output });
        const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
        if (through === 'flags') return run(['plan', ...all.map(([flag, value]) => `--${flag}=${value}`)], {}, input);
        return run(['plan'], Object.fromEntries(all.map(([flag, value]) => [variableOf(flag), value])), input);
      };
      const [{ status, stdout }, hosts] = await Promise.all([print('json'), print('hosts')]);
      return { status, json: withoutWording(stdout, ['fix']), hosts: hosts.stdout };
    },

    /** For a cluster with nothing installed. The verdicts may be corrected, so only their type is kept. */
    async doctor(kubeconfig: string) {
      const { status, stdout } = await run(['doctor', `--kubeconfig=${kubeconfig}`, '--output=json']);
      return { status, json: withoutWording(stdout, ['status', 'fix']) };
    },

    /** Runs `setup apiserver` on a text, on the host of the named case. */
    setUpApiServer(name: string, text: string, ...args: string[]) {
      const resolvConf = join(scratch(), 'resolv.conf');
      writeFileSync(resolvConf, MANIFESTS[name].resolvConf);
      const host = ['--nameserver=127.96.0.53', `--resolv-conf=${resolvConf}`, ...(MANIFESTS[name].args ?? [])];
      return run(['setup', 'apiserver', '--manifest=-', ...host, ...args], {}, text);
    },
  };
}

function withoutWording(json: string, more: string[] = []) {
  return JSON.parse(json, (key, value) => (['message', ...more].includes(key) ? typeof value : value));
}

/** Labels whose values depend on timing or on the build, or are no promise. */
const VARYING = ['method', 'code', 'result', 'le', 'version', 'node_version'];

/** The type of each of our metrics, and its series. */
export async function metricsOf(controller: Controller) {
  const text = await controller.scrape();
  const series = [...text.matchAll(/^(tunnel_dns_\S+) /gm)].map(([, name]) =>
    name.replace(new RegExp(`\\b(${VARYING.join('|')})="[^"]*"`, 'g'), '$1').replaceAll('"', ''),
  );
  return { types: text.match(/(?<=^# TYPE )tunnel_dns_.*/gm), series: [...new Set(series)].sort() };
}

const COREDNS_LABELS = { 'k8s-app': 'kube-dns' };
const COREDNS_TEMPLATE = {
  metadata: { labels: COREDNS_LABELS },
  spec: {
    containers: [
      {
        name: 'coredns',
        image: 'coredns',
        args: ['-conf', '/etc/coredns/Corefile'],
        readinessProbe: { httpGet: { path: '/ready', port: 8181 } },
        volumeMounts: [{ name: 'config', mountPath: '/etc/coredns' }],
      },
    ],
    volumes: [{ name: 'config', configMap: { name: 'coredns' } }],
  },
};

/** Installs the cluster's CoreDNS, and plays its workload controller until `stop`: every rollout succeeds. */
export async function installCoreDns(cluster: Cluster, { corefile, template = COREDNS_TEMPLATE }) {
  const path = `${DEPLOYMENTS}/coredns`;
  await cluster.delete(path);
  const stop = await cluster.watch(`${DEPLOYMENTS}?fieldSelector=metadata.name=coredns`, ({ object }) => {
    const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
    const status = { ...counts, observedGeneration: object.metadata.generation };
    if (object.status.observedGeneration !== status.observedGeneration)
      void cluster.patch(`${path}/status`, { status });
  });
  await cluster.create(
    configMap('coredns', { Corefile: corefile }),
    recordsConfigMap(edgeHosts('edge-1.site.example')),
  );
  await cluster.post(DEPLOYMENTS, {
    metadata: { name: 'coredns', labels: COREDNS_LABELS },
    spec: { selector: { matchLabels: COREDNS_LABELS }, template },
  });
  const state = async () => ({
    corefile: (await cluster.get(`${CONFIG_MAPS}/coredns`)).data.Corefile,
    template: (await cluster.get(path)).spec.template,
  });
  return { state, stop };
}
