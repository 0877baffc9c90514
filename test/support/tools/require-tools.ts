import { type Tool, toolPath } from './tools.ts';

/** For scripts: a missing tool ends them with its message, and no stack. */
export function requireTools(tools: Tool[]) {
  try {
    tools.forEach(toolPath);
  } catch (error) {
    console.error(error.message);
    process.exit(1);
  }
}
