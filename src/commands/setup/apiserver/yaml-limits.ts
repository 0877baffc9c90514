// The parser that keeps a file's layout needs a kilobyte for each value, so the size of a manifest is checked first.
import { YAMLException } from 'js-yaml';
import { Lexer } from 'yaml';
import { UserError } from '../../../lib/errors.ts';
import { parseYaml } from '../../../lib/yaml.ts';

/** kubeadm's manifest has about 300. */
const MAX_VALUES = 5_000;
/** For what holds no values: comments, blank lines and bad syntax. */
const MAX_TOKENS = 30_000;

export function checkYamlLimits(text: string): void {
  try {
    parseYaml(text, { maxValues: MAX_VALUES, allowDuplicateKeys: true });
  } catch (error) {
    // The other parser reports bad syntax.
    if (!(error instanceof YAMLException)) throw error;
  }
  if (Array.from(new Lexer().lex(text)).length > MAX_TOKENS) {
    throw new UserError(`it has more than the limit of ${MAX_TOKENS} YAML tokens`);
  }
}
