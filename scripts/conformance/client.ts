// The client that the suite starts for each scenario. It hands the scenario to `authorization.ts`, which has a gateway.
const [driver = '', server] = process.argv.slice(2)
const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT: context = '{}' } = process.env

await fetch(driver, { method: 'POST', body: JSON.stringify({ ...JSON.parse(context), scenario, server }) })

export {}
