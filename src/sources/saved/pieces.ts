// A saved list of Nodes can be larger than the heap, so it is cut into pieces that are parsed and dropped in turn.
import { UserError } from '../../lib/errors.ts';

export const MIB = 1024 * 1024;
/** Several times the largest object that etcd stores. */
const MAX_PIECE_MIB = 8;
/** More than that object can have, and few enough for the image's heap. */
export const MAX_PIECE_VALUES = 500_000;

/** Receives each document. A long list comes as several shorter lists. */
export type Sink = (document: unknown) => void;

export interface Cutter {
  readonly write: (text: string) => void;
  readonly end: () => void;
}

export function checkPieceSize(length: number): void {
  if (length <= MAX_PIECE_MIB * MIB) return;
  throw new UserError(
    `one object in it is over ${MAX_PIECE_MIB} MiB, which is the limit. Save it with kubectl get -o json or -o yaml`,
  );
}
