// Follows a tenant's log. The archive is the only state: it is verified again at each start, and the checks go on from it.
import { createReadStream, existsSync, statSync } from 'node:fs'
import { isoTime } from '../../core/duration.ts'
import type { KeySet } from '../../core/evidence/keys.ts'
import { LogFollower } from '../../core/verify/follower.ts'
import { readKeys } from '../../core/verify/inputs.ts'
import type { EvidenceFault, FindingCode, Report } from '../../core/verify/report.ts'
import type { WitnessPolicy } from '../../core/verify/witnesses.ts'
import type { Connection } from '../connection.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { readSideFile, sha256 } from '../verify-files.ts'
import type { Archive } from './archive.ts'
import { downloadPart, latestCheckpoint, publishedKeys } from './source.ts'

export interface MonitorSettings {
  gateway: Connection
  archive: Archive
  /** Read again at each look, so that a rotation needs no restart. Without it, the gateway's word is taken. */
  keysFile: string | undefined
  witnesses: WitnessPolicy | undefined
  maxDelayMs: number
}

/** What one look at the log found. */
export interface Look {
  result: Report['result']
  /** The records in the archive, and how many of them are new. */
  size: number
  added: number
  /** The file that the faults are in. */
  file?: string
  faults: EvidenceFault[]
  /** Those that no earlier look has reported. */
  findings: { code: FindingCode; action: string }[]
  cosigned_size?: number
  /** When the monitor first had a record that the witnesses should have cosigned by now. */
  not_cosigned_since?: string
}

export class Monitor {
  readonly #settings: MonitorSettings
  readonly #follower = new LogFollower(sha256)
  /** Where each part ends, and when it arrived by this machine's clock. */
  readonly #arrivals: { to: number; at: number }[] = []
  /** By `code action`, as the archive lists them. */
  readonly #findings = new Map<string, Look['findings'][number]>()
  readonly #reported: Set<string>
  readonly #unread: string[]
  #cosigned = 0
  #added = 0

  constructor(settings: MonitorSettings) {
    const { archive } = settings
    if (existsSync(archive.refused)) {
      throw new CommandFailure(`An earlier run refused ${archive.refused}. Look into it, and move it away to go on.`)
    }
    this.#settings = settings
    this.#unread = archive.parts()
    this.#reported = new Set(archive.read(archive.reported)?.match(/\S+ \S+/g))
  }

  /** Takes in all that the log has gained. After a `RequestFailure` it may be called again. */
  async look(): Promise<Look> {
    const { gateway, archive, witnesses } = this.#settings
    const follower = this.#follower
    const damaged = await this.#readArchive()
    if (damaged) return damaged
    do {
      const { size, origin } = await latestCheckpoint(gateway)
      const { next, checkpoint: saved } = follower
      if (saved && saved.origin !== origin) {
        throw new CommandFailure(
          `The archive is of the log ${saved.origin}, and ${gateway.url} has another.`,
          EXIT_MISUSE,
        )
      }
      try {
        await downloadPart(gateway, archive.incoming, { next, saved: saved?.size ?? 0, size })
        // Read after the part, so that they include a key that was rotated in meanwhile.
        const keys = await this.#keys()
        const report = await follower.take(createReadStream(archive.incoming), keys, witnesses)
        this.#gather(report)
        const whole = report.ok && follower.isCaughtUp ? this.#gather(follower.settle()) : report
        if (!whole.ok) return this.#refuse(whole)
        await archive.write(archive.keys, `${JSON.stringify(keys, null, 2)}\n`)
        if (follower.next > next) this.#arrived(archive.keep(next))
        this.#added += follower.next - next
        this.#cosigned = Math.max(this.#cosigned, report.witnessed?.size ?? 0)
      } finally {
        archive.discard()
      }
    } while (!follower.isCaughtUp)
    return this.#sound()
  }

  /** Call it once the findings have been shown, so that a kill repeats one and never loses it. */
  async markReported(): Promise<void> {
    const { archive } = this.#settings
    if (this.#findings.size === 0) return
    for (const name of this.#findings.keys()) this.#reported.add(name)
    this.#findings.clear()
    await archive.write(archive.reported, `${[...this.#reported].join('\n')}\n`)
  }

  async #readArchive(): Promise<Look | undefined> {
    if (this.#unread.length === 0) return undefined
    const { archive, keysFile } = this.#settings
    const given = await readKeys(await readSideFile(keysFile ?? archive.keys))
    // These parts arrived before any revocation, and the next checkpoint must cover them under a key that is good.
    const keys = { ...given, keys: given.keys.map((key) => ({ ...key, revoked_at: undefined })) }
    for (const file of this.#unread.splice(0)) {
      const report = this.#gather(await this.#follower.take(createReadStream(file), keys))
      if (!report.ok) return this.#failed(report, file)
      this.#arrived(file)
    }
    return undefined
  }

  async #keys(): Promise<KeySet> {
    const { gateway, archive, keysFile } = this.#settings
    return keysFile === undefined ? publishedKeys(gateway, archive) : readKeys(await readSideFile(keysFile))
  }

  #arrived(file: string): void {
    this.#arrivals.push({ to: this.#follower.next, at: statSync(file).mtimeMs })
  }

  #gather(report: Report): Report {
    for (const { code, actions } of report.findings) {
      for (const { action } of actions) {
        if (!this.#reported.has(`${code} ${action}`)) this.#findings.set(`${code} ${action}`, { code, action })
      }
    }
    return report
  }

  /** What newer keys or a newer release would settle is not held against the log. */
  #refuse(report: Report): Look {
    const { archive } = this.#settings
    if (report.result === 'unsupported' || report.faults.every(({ code }) => code === 'key_unknown')) {
      return this.#failed(report)
    }
    archive.refuse()
    return this.#failed(report, archive.refused)
  }

  #failed({ result, faults }: Report, file?: string): Look {
    return { result, size: this.#arrivals.at(-1)?.to ?? 0, added: this.#added, file, faults, findings: [] }
  }

  #sound(): Look {
    const { witnesses, maxDelayMs } = this.#settings
    const findings = [...this.#findings.values()]
    const look: Look = { result: 'sound', size: this.#follower.next, added: this.#added, faults: [], findings }
    this.#added = 0
    if (!witnesses) return look
    const waiting = this.#arrivals.find(({ to }) => to > this.#cosigned)
    const since = waiting && waiting.at < Date.now() - maxDelayMs ? isoTime(waiting.at) : undefined
    return { ...look, cosigned_size: this.#cosigned, not_cosigned_since: since }
  }
}
