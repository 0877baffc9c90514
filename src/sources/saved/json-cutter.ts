import { getManyValues, none } from 'stream-chain/core';
import { Assembler } from 'stream-json/core/assembler.js';
import { jsonParser, type Token } from 'stream-json/core/parser.js';
import { messageOf, UserError } from '../../lib/errors.ts';
import { checkBreakCount, checkDepth, checkValueCount, countBreaks } from '../../lib/structure.ts';
import { type Cutter, checkPieceSize, MAX_PIECE_VALUES, type Sink } from './pieces.ts';

/** Cuts JSON values that follow each other into documents, and a list into lists of one item. */
export function jsonCutter(sink: Sink): Cutter {
  const parse = jsonParser({ jsonStreaming: true, streamValues: false, maxDepth: Number.POSITIVE_INFINITY });
  const assembler = new Assembler();
  let count = 1;
  let piece = { length: 0, values: 0, breaks: 0 };

  const tokensOf = (text: string | typeof none): Token[] => {
    try {
      const tokens = parse(text as string);
      return tokens === none ? [] : getManyValues(tokens);
    } catch (error) {
      throw new UserError(`object ${count} is not valid JSON: ${messageOf(error)}`);
    }
  };
  const emit = (document: unknown): void => {
    count++;
    piece = { length: 0, values: 0, breaks: 0 };
    sink(document);
  };
  const take = (token: Token): void => {
    const { done, depth, current, stack } = assembler.consume(token);
    checkDepth(depth);
    if (token.name !== 'endObject' && token.name !== 'endArray') checkValueCount(++piece.values, MAX_PIECE_VALUES);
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
        piece.length += part.length;
        piece.breaks += countBreaks(part);
        checkPieceSize(piece.length);
        checkBreakCount(piece.breaks);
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
