/** The values of the `reason` label. They are public: add to them, but rename none. */
export const PROBLEM_REASONS = [
  'no_tunnel_address',
  'tunnel_down',
  'nameserver_gone',
  'edge_selector_unmatched',
  'bad_tunnel_config',
  'no_node_address',
  'node_name_refused',
  'name_protected',
  'name_taken',
  'hostname_refused',
  'tunnel_bypassed',
  'shared_node_address',
  'unroutable_node_address',
  'output_too_large',
  'output_immutable',
  'output_contested',
  'bad_port_entry',
  'too_many_ports',
  'port_conflict',
  'ports_contested',
  'hosts_file_unwritable',
  'input_stale',
  'write_failed',
] as const;

export type ProblemReason = (typeof PROBLEM_REASONS)[number];

/** A lasting condition that an operator should know of. Its reason and subject together identify it. */
export interface Problem {
  readonly reason: ProblemReason;
  readonly subject: string;
  /** What is wrong, and what to do about it. Both are whole sentences, and safe to print. */
  readonly cause: string;
  readonly fix: string;
}

export function problemMessage({ cause, fix }: Problem): string {
  return `${cause} ${fix}`;
}

export function problemKey({ reason, subject }: Problem): string {
  return `${reason} ${subject}`;
}

export function byReasonAndSubject(a: Problem, b: Problem): number {
  return PROBLEM_REASONS.indexOf(a.reason) - PROBLEM_REASONS.indexOf(b.reason) || (a.subject < b.subject ? -1 : 1);
}
