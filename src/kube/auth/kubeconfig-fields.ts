// The parts of a kubeconfig that we read, under the names that they have in the file.
import * as z from 'zod/mini';
import { maybe, text } from '../../lib/schema.ts';

const texts = z.array(text);
/** kubectl reads YAML 1.1, where yes and on are true. */
const flag = z.union([z.boolean(), z.stringbool()]);

const exec = z.object({
  apiVersion: maybe(text),
  command: z.string().check(z.minLength(1)),
  args: maybe(texts),
  env: maybe(z.array(z.object({ name: text, value: maybe(text) }))),
  provideClusterInfo: maybe(flag),
});

export const contextFields = z.object({
  cluster: z.object({
    server: maybe(text),
    'certificate-authority': maybe(text),
    'certificate-authority-data': maybe(text),
    'insecure-skip-tls-verify': maybe(flag),
    'tls-server-name': maybe(text),
    'proxy-url': maybe(text),
    extensions: maybe(z.array(z.object({ name: maybe(text), extension: maybe(z.unknown()) }))),
  }),
  user: z.object({
    token: maybe(text),
    tokenFile: maybe(text),
    'client-certificate': maybe(text),
    'client-certificate-data': maybe(text),
    'client-key': maybe(text),
    'client-key-data': maybe(text),
    username: maybe(text),
    password: maybe(text),
    exec: maybe(exec),
    'auth-provider': maybe(z.unknown()),
    as: maybe(text),
    'as-uid': maybe(text),
    'as-groups': maybe(texts),
    'as-user-extra': maybe(z.record(z.string(), texts)),
  }),
});

export type ContextFields = z.infer<typeof contextFields>;
export type ExecFields = z.infer<typeof exec>;
