import { type Command, InvalidArgumentError, Option } from 'commander'
import { type AnswerOptions, answer, listApprovals, showApproval } from '../admin/approvals.ts'
import { type ExportOptions, exportEvidence } from '../admin/export.ts'
import { exportActions } from '../admin/export-csv.ts'
import { listStanding, makeStanding, revokeStanding } from '../admin/remembered.ts'
import { tail } from '../admin/tail.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { connected, utcTime, wholeNumber } from '../options.ts'

const MAX_LINES = 1000
const ACTION_HELP = "the call's action id, as `egret approvals list` shows it"

function lineCount(text: string): number {
  if (wholeNumber(text) > MAX_LINES) throw new InvalidArgumentError(`It may be ${MAX_LINES} at most.`)
  return Number(text)
}

export function registerApprovals(program: Command): void {
  const approvals = program.command('approvals').description('List, read and answer the calls that wait for a person')
  connected(approvals, 'list', 'List the held calls').action(listApprovals)
  connected(approvals, 'show', "Show a call's arguments, and why it was held")
    .argument('<id>', ACTION_HELP)
    .action(showApproval)
  for (const decision of ['approve', 'decline'] as const) {
    const command = connected(approvals, decision, `${decision === 'approve' ? 'Approve' : 'Decline'} a held call`)
      .argument('<id>', ACTION_HELP)
      .option('--reason <text>', 'why, for the record')
      .option('--approver <name>', 'with a platform key, the person whose answer this is')
      .addHelpText('after', "\nThis takes an approver's key or a platform's. An admin cannot answer.")
      .action((id: string, options: AnswerOptions) => answer(decision, id, options))
    if (decision === 'approve') command.option('--remember', 'do not hold the same targets again in this session')
  }
  connected(approvals, 'remember', "Make a call's approval standing, in all of its agent's sessions")
    .argument('<id>', ACTION_HELP)
    .requiredOption('--for <duration>', 'how long it stands, such as 30d')
    .option('--reason <text>', 'why, for other admins')
    .action(makeStanding)
  connected(approvals, 'remembered', 'List the standing approvals').action(listStanding)
  connected(approvals, 'forget', 'Revoke a standing approval')
    .argument('<id>', 'its id, from `egret approvals remembered`')
    .action(revokeStanding)
}

export function registerTail(program: Command): void {
  connected(program, 'tail', 'Print calls as they are decided, and again when their status changes')
    .option('-n, --lines <count>', `how many earlier calls to print first, up to ${MAX_LINES}`, lineCount, 10)
    .option('--no-follow', 'print those, and end')
    .option('--agent <name>', "only this agent's calls")
    .option('--tool <name>', 'only calls to this tool')
    .option('--session <id>', "only this session's calls")
    .option('--verdict <verdict>', 'only allow, deny, step_up, modify or defer')
    .option('--status <status>', 'only this status, such as denied or unknown')
    .action(tail)
}

export function registerExport(program: Command): void {
  connected(program, 'export', 'Download evidence as a bundle for `egret verify`')
    .argument('[file]', 'where to write the bundle (default: standard output)')
    .option('-o, --output <file>', 'the same as [file]')
    .option('--keys <file>', "also write the tenant's public keys to this file")
    .option('--checkpoint <file>', 'also write the checkpoint that the bundle ends at, to keep for the next audit')
    .option('--session <id>', 'only this session')
    .option('--action <id>', "only this action's session")
    .option('--since <time>', 'every record from this ISO 8601 date (in UTC) or time on', utcTime)
    .option('--until <time>', 'every record before this date or time', utcTime)
    .addOption(
      new Option('--csv', 'write the actions as CSV for a spreadsheet, in place of a bundle').conflicts([
        'keys',
        'checkpoint',
        'extends',
        'quorum',
      ]),
    )
    .option('--from <index>', 'the index in the log of the first record', wholeNumber)
    .option('--to <index>', 'the index after the last record', wholeNumber)
    .option('--extends <size>', 'prove that the log extends a saved checkpoint of this size', wholeNumber)
    .option('--quorum <count>', 'end at the newest checkpoint that so many witnesses have cosigned', wholeNumber)
    .option('--details', 'add the details that have not been erased: principals, approvers and reasons')
    .action((file: string | undefined, options: ExportOptions & { output?: string; csv?: boolean }) => {
      if (file && options.output) throw new CommandFailure('Give [file] or --output, not both.', EXIT_MISUSE)
      return (options.csv ? exportActions : exportEvidence)(file ?? options.output ?? '-', options)
    })
}
