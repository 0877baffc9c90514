// DNS over TCP, which is all that a port-forward carries.
import type { Duplex } from 'node:stream';
import { type DecodedPacket, decode, RECURSION_DESIRED, streamEncode } from 'dns-packet';
import { validAddresses } from '../../../lib/addresses.ts';
import type { Answer } from '../../evidence/calls.ts';

const TYPES = ['A', 'AAAA'] as const;
const LENGTH_BYTES = 2;

/** Yields each answer as it is complete, so that those before a query that hangs are not lost. */
export async function* ask(connection: Duplex, names: readonly string[]): AsyncGenerator<[string, Answer]> {
  const questions = names.flatMap((name) => TYPES.map((type) => ({ name, type })));
  const queries = questions.map((question, id) =>
    streamEncode({ type: 'query', id, flags: RECURSION_DESIRED, questions: [question] }),
  );
  connection.write(Buffer.concat(queries));

  const halves = new Map<string, Answer>();
  let unanswered = names.length;
  for await (const packet of packetsOf(connection)) {
    const name = questions[packet.id ?? -1]?.name;
    if (name === undefined) continue;
    const [answer, half] = [toAnswer(packet), halves.get(name)];
    halves.set(name, answer);
    if (!half) continue;
    yield [name, { rcode: half.rcode, addresses: validAddresses([...half.addresses, ...answer.addresses]) }];
    if (--unanswered === 0) return;
  }
  throw new Error('the connection was closed');
}

async function* packetsOf(connection: AsyncIterable<Buffer>): AsyncGenerator<DecodedPacket> {
  let pending = Buffer.alloc(0);
  for await (const chunk of connection) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= LENGTH_BYTES) {
      const end = LENGTH_BYTES + pending.readUInt16BE();
      if (pending.length < end) break;
      yield decode(pending.subarray(LENGTH_BYTES, end));
      pending = pending.subarray(end);
    }
  }
}

function toAnswer({ answers = [], rcode = '' }: DecodedPacket & { rcode?: string }): Answer {
  const addresses = answers.map((answer) => (answer.type === 'A' || answer.type === 'AAAA' ? answer.data : undefined));
  return { rcode, addresses: validAddresses(addresses) };
}
