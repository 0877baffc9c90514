import { getManyValues, none } from 'stream-chain/core';
import { Assembler } from 'stream-json/core/assembler.js';
import { jsonParser, type Token } from 'stream-json/core/parser.js';
import { messageOf, UserError } from '../../lib/errors.ts';
import { type Cutter, checkPieceSize, type Sink } from './pieces.ts';

/** Cuts JSON values that follow each other into documents, and a list into lists of one item. */
export function jsonCutter(sink: Sink): Cutter {
  const parse = jsonParser({ jsonStreaming: true, streamValues: false });
  const assembler = new Assembler();
  let count = 1;
  let length = 0;

  const tokensOf = (text: string | typeof none): Token[] => {
    try {
      const tokens = parse(text as string);
      return tokens === none ? [] : getManyValues(tokens);
    } catch (error) {
      throw new UserError(`object ${count} is not valid JSON: ${messageOf(error)}`);
    }
  };
  const emit = (piece: unknown): void => {
    count++;
    length = 0;
    sink(piece);
  };
  const take = (token: Token): void => {
    const { done, depth, current, stack } = assembler.consume(token);
    const [list, key] = stack as [{ kind?: unknown }?, string?];
    const isInList = Array.isArray(current) && (depth === 1 || (depth === 2 && key === 'items'));
    if (done) emit(current);
    else if (isInList && token.name === 'endObject') {
      emit({ kind: list?.kind ?? 'List', items: current.splice(0) });
    }
  };
  return {
    write(text): void {
      for (const part of text.split(/(?<=[}\]])/)) {
        length += part.length;
        checkPieceSize(length);
        // People put YAML's separator between JSON documents too.
        tokensOf(assembler.done ? part.replace(/^[\s-]+/, '') : part).forEach(take);
      }
    },
    end(): void {
      if (!assembler.done) throw new UserError('its JSON stops in the middle. Save it again');
      tokensOf(none).forEach(take);
    },
  };
}
