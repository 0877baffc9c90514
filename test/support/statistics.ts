/** By nearest rank, so the result is always one of the samples. */
export function percentile(samples: number[], percent: number) {
  return samples.toSorted((a, b) => a - b)[Math.max(0, Math.ceil((samples.length * percent) / 100) - 1)];
}

export const median = (samples: number[]) => percentile(samples, 50);

/** How much the second half of a series lies above the first. */
export const growth = (samples: number[]) =>
  median(samples.slice(samples.length / 2)) - median(samples.slice(0, samples.length / 2));

/** The same for a steady rise, but blind to one or two steps up: it takes the typical rise from each sixth to the next. */
export function steadyGrowth(samples: number[]) {
  const sixth = (part: number) => median(samples.slice((samples.length * part) / 6, (samples.length * (part + 1)) / 6));
  return 3 * median([0, 1, 2, 3, 4].map((part) => sixth(part + 1) - sixth(part)));
}
