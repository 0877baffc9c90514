// What a busy cluster does to the controller's inputs.
import { type Cluster, CONFIG, SERVICE } from '../support/cluster.ts';
import { cloudNode, EDGE_LABEL, edgeNode, node, trusted, tunnelConfig, tunnelService } from '../support/objects.ts';
import type { Random } from './random.ts';

const named = (prefix: string, count: number) => Array.from({ length: count }, (_, index) => `${prefix}-${index}`);
const CLOUD = named('cloud', 10);
const EDGE = named('edge', 110);
/** These change sides, which rightly costs them their record while the tunnel has no address. */
const MOVING = named('moving', 5);
const MAX_TRANSIENTS = 30;

/** The nodes that exist throughout. There are more than fit on one page of a list. */
export const PERMANENT = [...CLOUD, ...EDGE];
export const [AN_EDGE_NODE] = EDGE;

export const isTransient = (name: string) => /^transient-\d+$/.test(name);

export function populate(cluster: Cluster) {
  const cloud = [...CLOUD, ...MOVING].map((name) => cloudNode(name, '127.1.0.1'));
  return cluster.create(tunnelService(), tunnelConfig({}), ...cloud, ...EDGE.map((name) => edgeNode(name)));
}

/** Returns the function that makes one random change. Transient nodes come and go, and no name is used twice. */
export function churn(cluster: Cluster, random: Random) {
  const transients: string[] = [];
  let arrivals = 0;
  const address = () => `127.1.0.${random.between(1, 250)}`;
  const portList = () => Array.from({ length: random.between(0, 3) }, () => random.between(9000, 9005)).join();

  const leave = () => cluster.deleteNode(transients.splice(random.between(0, transients.length - 1), 1)[0] ?? 'nobody');
  function join() {
    if (transients.length >= MAX_TRANSIENTS) return leave();
    const name = `transient-${arrivals++}`;
    transients.push(name);
    const hostname = random.pick([name, name, `${name}.example`, 'not valid']);
    return cluster.create(trusted(node(name, random.pick([true, false]), [address(), ['Hostname', hostname]])));
  }
  async function changeService() {
    const clusterIP = random.pick([undefined, 'None', '127.96.0.10', '127.96.0.11', '127.96.0.12']);
    await cluster.delete(SERVICE);
    if (clusterIP) await cluster.create(tunnelService({ clusterIP }));
  }
  async function changeConfig() {
    const config = tunnelConfig({ 'http-proxy-ports': portList() });
    await cluster.delete(CONFIG);
    await cluster.create(config);
  }
  const readdress = (name = random.pick(CLOUD)) => cluster.setStatus(name, cloudNode(name, address()).status);
  const relabel = () => cluster.label(random.pick(MOVING), { [EDGE_LABEL]: random.pick(['true', 'false']) });
  const heartbeat = () =>
    cluster.setStatus(random.pick(EDGE), {
      conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date() }],
    });

  const nodeChanges = [join, join, join, leave, leave, readdress, relabel, heartbeat];
  const changes = [...nodeChanges, ...nodeChanges, ...nodeChanges, changeService, changeConfig];
  return () => random.pick(changes)();
}
