import { expect, test } from 'vitest';
import { apiServerContainer, isScripted, preferredAddressTypes } from '../../../../src/inspect/apiserver/apiserver.ts';
import { flagValue } from '../../../../src/inspect/pods/command-line.ts';

const FLAG = '--kubelet-preferred-address-types';

test.each([
  { command: ['kube-apiserver', `${FLAG}=InternalIP,Hostname`] },
  { command: ['kube-apiserver'], args: [FLAG, 'InternalIP,Hostname'] },
  { command: ['kube-apiserver', FLAG], args: ['InternalIP,Hostname'] },
  { args: [`${FLAG}=InternalIP`, '--kubelet_preferred_address_types=Hostname'] },
])('reads the address types of %j', (container) => {
  expect(preferredAddressTypes(container)).toEqual(['InternalIP', 'Hostname']);
});

test('without the flag, Hostname is first', () => {
  expect(preferredAddressTypes({ command: ['kube-apiserver', `${FLAG}-x=InternalIP`] })[0]).toBe('Hostname');
});

test('the last use of a plain flag wins, and an empty one unsets it', () => {
  expect(flagValue({ args: ['--a=1', '--a', '2'] }, 'a')).toBe('2');
  expect(flagValue({ args: ['--a=1', '--a='] }, 'a')).toBeUndefined();
});

test('finds the container by its name or its program', () => {
  const containers = [{ name: 'sidecar' }, { name: 'api', command: ['/bin/kube-apiserver'] }];
  expect(apiServerContainer({ spec: { containers } })?.name).toBe('api');
  expect(apiServerContainer({ spec: { containers: containers.slice(0, 1) } })).toBeUndefined();
});

test('tells flags in a shell script from plain ones', () => {
  expect(isScripted({ command: ['sh', '-c', `exec kube-apiserver ${FLAG}=InternalIP`] })).toBe(true);
  expect(isScripted({ command: ['/go-runner', '/bin/kube-apiserver', `${FLAG}=InternalIP`] })).toBe(false);
});
