/** Skips the running test for want of something. CI must have everything, so there it fails the test instead. */
export function skipOrFail(skip: (note: string) => void, note: string): void {
  if (process.env.CI === 'true') throw new Error(note);
  skip(note);
}
