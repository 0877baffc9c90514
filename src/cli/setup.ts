import type { CommandSpec } from './command.ts';
import { setupApiServerCommand } from './setup-apiserver.ts';
import { setupCoreDnsCommand } from './setup-coredns.ts';

export const SETUP_SUMMARY = "wire kube-apiserver, or the cluster's CoreDNS, to the records";
export const setupCommands: readonly CommandSpec[] = [setupApiServerCommand, setupCoreDnsCommand];
