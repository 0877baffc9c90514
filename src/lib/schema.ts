// Parts of schemas for files that people write.
import * as z from 'zod/mini';
import { printable } from './text.ts';

/** By hand, people write `true` and `9100` without quotes. */
export const text = z.pipe(
  z.union([z.string(), z.number(), z.boolean(), z.null()]),
  z.transform((value) => String(value ?? '')),
);

/** A field that may be left out, or left empty. */
export function maybe<T>(schema: z.ZodMiniType<T>): z.ZodMiniType<T | undefined> {
  return z.pipe(
    z.nullish(schema),
    z.transform((value) => value ?? undefined),
  );
}

export function faultOf({ issues }: z.core.$ZodError): string {
  return `${printable(issues[0]?.path.join('.') ?? '')} is missing or of the wrong type`;
}
