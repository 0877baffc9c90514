import { Command, CommanderError } from 'commander';
import { givenTo } from '../config/arguments.ts';
import { isUnexpected, messageOf } from '../lib/errors.ts';
import { flushOutput, print } from '../lib/output.ts';
import { PRODUCT, VERSION } from '../lib/product.ts';
import { agentCommand } from './agent.ts';
import { checkUnwiredCommand } from './check-unwired.ts';
import { buildCommand, type CommandSpec, epilogueOf } from './command.ts';
import { doctorCommand } from './doctor.ts';
import { planCommand } from './plan.ts';
import { runCommand } from './run.ts';
import { SETUP_SUMMARY, setupCommands } from './setup.ts';
import { statusCommand } from './status.ts';

const ERROR_STATUS = 2;

/** Runs the command line and returns the exit status. */
export async function main(args: readonly string[]): Promise<number> {
  // Whoever writes learns of a failure in its callback.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  const status = await runCommandLine(args);
  const failure = await flushOutput();
  if (failure === undefined) return status;
  process.stderr.write(`error: The output is incomplete, so do not use it: ${failure}.\n`);
  return ERROR_STATUS;
}

async function runCommandLine(args: readonly string[]): Promise<number> {
  let status = 0;
  const program = new Command(PRODUCT)
    .description('Keeps DNS for OpenYurt nodes right: edge nodes resolve to the tunnel, cloud nodes to themselves.')
    .version(VERSION)
    .configureHelp({ optionDescription: (option) => option.description })
    .configureOutput({ writeOut: print })
    .exitOverride();
  const add = (parent: Command, spec: CommandSpec): Command => {
    const command = buildCommand(spec, parent).action(async () => {
      status = await spec.action(givenTo(command, process.env));
    });
    parent.addCommand(command, { isDefault: spec === runCommand });
    return command;
  };

  const run = add(program, runCommand);
  add(program, statusCommand);
  add(program, planCommand);
  add(program, doctorCommand);
  const setup = program.command('setup').description(SETUP_SUMMARY);
  for (const spec of setupCommands) add(setup, spec);
  add(program, agentCommand);
  add(program, checkUnwiredCommand);
  // run is the default command, so a new user expects its flags here.
  program.addHelpText('after', () => `\n${run.helpInformation()}${epilogueOf(runCommand)}`);

  try {
    // A person who only wants to see what this is must not start a controller with their own credentials.
    const isCurious = args.length === 0 && (process.stdin.isTTY || process.stdout.isTTY);
    await program.parseAsync(isCurious ? ['--help'] : args, { from: 'user' });
    return status;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : ERROR_STATUS;
    process.stderr.write(`error: ${isUnexpected(error) ? error.stack : messageOf(error)}\n`);
    return ERROR_STATUS;
  }
}
