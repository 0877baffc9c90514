// Finds CoreDNS in a pod, and the Corefile that it reads.
import type { V1Container, V1PodTemplateSpec } from '@kubernetes/client-node';
import { type CommandLine, flagValue, wordsOf } from './command-line.ts';

export function coreDnsContainer({ spec }: V1PodTemplateSpec): V1Container | undefined {
  const containers = spec?.containers ?? [];
  const hasImage = ({ image = '' }: V1Container): boolean => /(^|[/-])coredns([:@]|$)/.test(image);
  return containers.find(({ name }) => name === 'coredns') ?? containers.find(hasImage);
}

export function corefilePath(container: CommandLine): string {
  // Go's flag package takes one dash or two.
  const args = wordsOf(container).map(({ text }) => text.replace(/^-conf/, '--conf'));
  return flagValue({ args }, 'conf') ?? 'Corefile';
}
