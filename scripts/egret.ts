// The `egret` command in a checkout: straight from source, with a fresh Worker bundle where one is served.
if (['dev', 'deploy'].includes(process.argv[2] ?? '')) await (await import('./build-worker.ts')).buildWorker()
if (process.argv[2] === 'init') (await import('./build-package.ts')).buildTenantSchema()
await import('../src/cli/main.ts')
