/** Options for `expect.poll` and `vi.waitFor`. They ask often, and give up only just before the test's own timeout. */
export const patiently = { timeout: 50_000, interval: 20 };
