// Where each held call was posted in Slack, so that the message can be updated. A row holds none of its content.

export const SLACK_MESSAGES_TABLE = `
  CREATE TABLE slack_messages (
    action TEXT, recipient TEXT, channel TEXT NOT NULL, ts TEXT NOT NULL, shown TEXT NOT NULL,
    keep_until INTEGER NOT NULL, PRIMARY KEY (action, recipient)
  ) WITHOUT ROWID;`

export type PostedMessage = {
  action: string
  /** `channel`, or an approver's pseudonym. */
  recipient: string
  /** With `ts`, Slack's name for the message. */
  channel: string
  ts: string
  /** A keyed hash of what the message says. */
  shown: string
  keep_until: number
}

export class SlackMessages {
  readonly #sql: SqlStorage

  constructor(sql: SqlStorage) {
    this.#sql = sql
  }

  of(action: string): PostedMessage[] {
    return this.#sql.exec<PostedMessage>('SELECT * FROM slack_messages WHERE action = ?', action).toArray()
  }

  note({ action, recipient, channel, ts, shown, keep_until }: PostedMessage): void {
    const query = 'INSERT OR REPLACE INTO slack_messages VALUES (?, ?, ?, ?, ?, ?)'
    this.#sql.exec(query, action, recipient, channel, ts, shown, keep_until)
  }

  forget({ action, recipient }: PostedMessage): void {
    this.#sql.exec('DELETE FROM slack_messages WHERE action = ? AND recipient = ?', action, recipient)
  }

  /** Drops the rows of messages whose last update never came, and says whether any are left. */
  trim(now: number): boolean {
    this.#sql.exec('DELETE FROM slack_messages WHERE keep_until < ?', now)
    return this.#sql.exec('SELECT 1 FROM slack_messages LIMIT 1').toArray().length > 0
  }
}
