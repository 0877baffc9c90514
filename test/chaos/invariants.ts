import { PERMANENT } from './churn.ts';

/** Returns a check to be given the successive texts of one output. It throws at the first violation. */
export function outputChecker(output: string) {
  let present = new Set<string>();
  const gone = new Set<string>();
  return (text: string) => {
    const names = new Set(text.split('\n').map((line) => line.split('\t')[1] ?? ''));
    const lacking = PERMANENT.find((name) => !names.has(name));
    if (lacking) throw new Error(`${output} lacks ${lacking}, which existed throughout`);
    const returned = [...names].find((name) => gone.has(name));
    if (returned) throw new Error(`${returned} came back into ${output} after its record was gone`);
    for (const name of present) if (/^transient-\d+$/.test(name) && !names.has(name)) gone.add(name);
    present = names;
  };
}
