// Changes a few flags of a container, and leaves the user's others as they are.

import { findEnabledBuiltIn, flagsToTurnOff } from '../../inspect/openyurt/built-in-controller.ts';
import { type Argument, flagUses, wordsOf } from '../../inspect/pods/command-line.ts';
import { objectOf, type Program, titleOf } from '../../inspect/pods/programs.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { jsonPatch } from './fixes.ts';

type Flags = Readonly<Record<string, string | number>>;

/** A command where one is safe, or else a sentence. `more` holds further operations of the patch. */
export function setFlagsFix(evidence: Evidence, program: Program, flags: Flags, more: object[] = []): string {
  const { workload } = program;
  const operations = setFlags(program, flags);
  if (operations) return jsonPatch(evidence, workload.namespace, objectOf(workload), [...operations, ...more]);
  const words = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  return `Set ${words.join(' ')} in the script that starts ${titleOf(workload)}.`;
}

export function turnOffBuiltIn(evidence: Evidence): string {
  const { profile } = evidence.settings;
  const program = findEnabledBuiltIn(profile, orElse(evidence.workloads, []));
  if (program && orElse(evidence.installation, undefined))
    return setFlagsFix(evidence, program, flagsToTurnOff(profile, program));
  return `Once our controller runs, turn the built-in one off as docs/migration.md${profile === 'raven' ? '#raven' : ''} says.`;
}

/** Never 0.0.0.0: the server is usually on the host's network, and its port for HTTP asks for no credentials. */
export function listenOnPodAddress(evidence: Evidence, program: Program, flag: string): string {
  const { container, workload } = program;
  const fields = workload.pod.hostNetwork ? ['status.podIP', 'status.hostIP'] : ['status.podIP'];
  const existing = container.env?.find(({ valueFrom }) => fields.includes(valueFrom?.fieldRef?.fieldPath ?? ''));
  const variable = existing ?? { name: 'TUNNEL_SERVER_IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } };
  const env = append(`${containerPath(program)}/env`, container.env, existing ? [] : [variable]);
  return setFlagsFix(evidence, program, { [flag]: `$(${variable.name})` }, env);
}

/** As a JSON patch, which fails if the container has changed since. Undefined where a shell script holds the flags. */
export function setFlags(program: Program, flags: Flags): object[] | undefined {
  const { container } = program;
  if (wordsOf(container).some(({ text }) => /^[^-].*\s/s.test(text))) return undefined;
  const base = containerPath(program);
  const pathOf = ({ list, index }: Argument): string => `${base}/${list}/${index}`;
  const test = (word: Argument): object => ({ op: 'test', path: pathOf(word), value: word.text });
  const edits = Object.entries(flags).map(([name, value]) => {
    // A switch takes no second word, so a flag after it is not its value. Another value may begin with one dash.
    const nextFlag = value === 'false' ? '-' : '--';
    const isOwn = (word: Argument, position: number): boolean => position === 0 || !word.text.startsWith(nextFlag);
    const [first, ...rest] = flagUses(container, name).flatMap(({ words }) => words.filter(isOwn));
    return { first, rest, text: `--${name}=${value}` };
  });
  const removed = edits.flatMap(({ rest }) => rest).sort((a, b) => b.index - a.index);
  const added = edits.flatMap(({ first, text }) => (first ? [] : [text]));
  return [
    { op: 'test', path: `${base}/name`, value: container.name },
    ...edits.flatMap(({ first, text }) =>
      first ? [test(first), { op: 'replace', path: pathOf(first), value: text }] : [],
    ),
    ...removed.flatMap((word) => [test(word), { op: 'remove', path: pathOf(word) }]),
    ...append(`${base}/args`, container.args, added),
  ];
}

function containerPath({ workload, container }: Program): string {
  return `/spec/template/spec/containers/${workload.pod.containers.indexOf(container)}`;
}

/** The operations that add to a list, which may not exist yet. */
function append(path: string, list: readonly unknown[] | undefined, values: readonly unknown[]): object[] {
  if (list || values.length === 0) return values.map((value) => ({ op: 'add', path: `${path}/-`, value }));
  return [{ op: 'add', path, value: values }];
}
