// What --undo needs, kept in an annotation so that it travels with the manifest. docs/formats.md describes the format.
import { createHash } from 'node:crypto';
import type { V1Pod } from '@kubernetes/client-node';
import { diffWordsWithSpace } from 'diff';
import * as z from 'zod/mini';
import { UNDO_ANNOTATION } from '../../../inspect/apiserver/apiserver.ts';
import { UserError } from '../../../lib/errors.ts';
import { applySplices, type Splice } from '../../splice.ts';
import { wiringSchema, withoutUndefined } from './wiring.ts';

/** In words. Comparing two texts takes the square of this. */
const MAX_LAYOUT_CHANGES = 1_000;

/** Turns the reverted text into the original, where they differ in quotes, comments or the place of a flag. */
const layoutSchema = z.object({
  sha256: z.string(),
  splices: z
    .array(z.object({ start: z.number(), end: z.number(), text: z.string() }))
    .check(z.maxLength(MAX_LAYOUT_CHANGES)),
});

const recordSchema = z.object({
  version: z.literal(1),
  before: wiringSchema,
  after: wiringSchema,
  layout: z.optional(layoutSchema),
});

export type UndoRecord = z.infer<typeof recordSchema>;
type Layout = UndoRecord['layout'];

export function recordOf(pod: V1Pod): UndoRecord | undefined {
  const text = pod.metadata?.annotations?.[UNDO_ANNOTATION];
  if (text === undefined) return undefined;
  try {
    return recordSchema.parse(JSON.parse(text));
  } catch (cause) {
    const advice = 'Use the version that wrote it, or restore the backup';
    throw new UserError(`its annotation ${UNDO_ANNOTATION} is damaged or of a newer format. ${advice}`, { cause });
  }
}

/** A copy of the pod with this record, or with none. */
export function withRecord(pod: V1Pod, record: UndoRecord | undefined): V1Pod {
  const all = withoutUndefined({ ...pod.metadata?.annotations, [UNDO_ANNOTATION]: record && JSON.stringify(record) });
  const annotations = Object.keys(all).length > 0 ? (all as Record<string, string>) : undefined;
  return withoutUndefined({ ...pod, metadata: { ...pod.metadata, annotations } });
}

export function layoutBetween(reverted: string, original: string): Layout {
  if (reverted === original) return undefined;
  const changes = diffWordsWithSpace(reverted, original, { maxEditLength: MAX_LAYOUT_CHANGES });
  if (!changes) {
    throw new UserError(
      `--undo would have to restore more than the limit of ${MAX_LAYOUT_CHANGES} words of its layout`,
    );
  }
  const splices: Splice[] = [];
  let offset = 0;
  for (const { added, removed, value } of changes) {
    const end = added ? offset : offset + value.length;
    const start = added && splices.at(-1)?.end === offset ? splices.pop()?.start : undefined;
    if (added || removed) splices.push({ start: start ?? offset, end, text: added ? value : '' });
    offset = end;
  }
  return { sha256: sha256(reverted), splices };
}

/** Skips a text that was edited since, because the offsets are then wrong. */
export function restoreLayout(reverted: string, layout: Layout): string {
  return layout?.sha256 === sha256(reverted) ? applySplices(reverted, layout.splices) : reverted;
}

function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}
