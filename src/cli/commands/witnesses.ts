import type { Command } from 'commander'
import type { WitnessReport } from '../../core/wire/witnesses.ts'
import { Connection } from '../connection.ts'
import { type ConnectionOptions, connected } from '../options.ts'
import { report, table } from '../terminal.ts'

async function show(options: ConnectionOptions): Promise<void> {
  const found = await new Connection(options).send<WitnessReport>('GET', '/v1/witnesses')
  const rows = found.witnesses.map((one) => [
    one.name,
    `${one.size} of ${found.size}`,
    one.cosigned_at,
    one.failure,
    one.retry_at,
  ])
  report(options, found, [
    `Origin   ${found.origin}`,
    `Log key  ${found.log_key}`,
    '',
    ...table(['WITNESS', 'COSIGNED', 'AT', 'FAILURE', 'NEXT TRY'], rows, 'The tenant file names no witnesses.'),
  ])
}

export function registerWitnesses(program: Command): void {
  connected(program, 'witnesses', 'Show the key to give a witness, and how much each has cosigned').action(show)
}
