import { cloudflareTest } from '@cloudflare/vitest-plugin'
import { defineConfig } from 'vitest/config'
import { TEST_SECRETS } from './test/support/secrets.ts'

// A poll waits for a thing to happen and does not time it, so a busy machine must not run it out.
const timeouts = { testTimeout: 60_000, hookTimeout: 60_000, expect: { poll: { timeout: 20_000 } } }

export default defineConfig({
  test: {
    globalSetup: ['test/support/build-worker.ts'],
    maxWorkers: 3,
    silent: 'passed-only',
    projects: [
      {
        test: {
          name: 'node',
          include: ['test/**/*.test.ts'],
          exclude: ['test/**/*.{workerd,long,python}.test.ts'],
          ...timeouts,
        },
      },
      // What needs a browser, other programs, a killed server or real waiting.
      { test: { name: 'long', include: ['test/**/*.long.test.ts'], ...timeouts } },
      {
        test: {
          name: 'python',
          include: ['test/**/*.python.test.ts'],
          globalSetup: ['test/python/environments.ts'],
          ...timeouts,
        },
      },
      {
        plugins: [
          cloudflareTest({
            wrangler: { configPath: 'wrangler.toml' },
            remoteBindings: false,
            miniflare: { bindings: TEST_SECRETS },
          }),
        ],
        test: { name: 'workerd', include: ['test/**/*.workerd.test.ts'], ...timeouts },
      },
    ],
  },
})
