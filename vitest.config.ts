import { basename } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

// No test may find a real account, or go looking for one.
const env = {
  AWS_ACCESS_KEY_ID: 'dummy',
  AWS_SECRET_ACCESS_KEY: 'dummy',
  AWS_REGION: 'us-east-1',
  AWS_DEFAULT_REGION: 'us-east-1',
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  AWS_EC2_METADATA_DISABLED: 'true',
};
// The control planes inherit this. It spares an API server most of its garbage collection, for twice the memory.
process.env.GOGC ??= '300';

/** Only to end a test that hangs. Beside the other files, a sound one can take minutes. */
const SLOW = { testTimeout: 600_000, hookTimeout: 600_000 };

/** These take minutes however fast the machine is, so the rest run beside them. */
const LONGEST = /cluster-pacing|drill|e2e\/pacing/;

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) =>
      LONGEST.test(moduleId) ? 0 : /test\/(unit|simulation)/.test(moduleId) ? 2 : 1;
    return files.toSorted((a, b) => rank(a) - rank(b) || basename(a.moduleId).localeCompare(basename(b.moduleId)));
  }
}

export default defineConfig({
  test: {
    // End-to-end files mostly wait, so more of them run at once than there are cores.
    maxWorkers: 4,
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], env, testTimeout: 60_000 } },
      { test: { name: 'simulation', include: ['test/simulation/**/*.test.ts'], env, ...SLOW } },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          globalSetup: 'test/support/shared-stack.ts',
          maxConcurrency: 8,
          env,
          ...SLOW,
        },
      },
      { test: { name: 'aws', include: ['test/aws/**/*.test.ts'], env, ...SLOW } },
    ],
  },
});
