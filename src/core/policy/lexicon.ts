// The words and thresholds that every preset starts from. They are copied into each policy document.
import type { Lexicon } from './document.ts'

const words = (text: string): string[] => text.trim().split(/\s+/)

export const LEXICON: Lexicon = {
  verbs: {
    delete: words(`
      delete del remove rm rmdir destroy drop purge erase wipe truncate revoke terminate uninstall unlink prune kill
      expunge discard deprovision deregister evict flush shred nuke obliterate teardown
      decommission deallocate offboard flushall flushdb`),
    send: words('send resend sendmail publish notify broadcast withdraw remit disburse'),
    execute: words('execute exec eval invoke rerun restart reboot shutdown spawn'),
    write: words(`
      create add update upsert insert write edit modify rename replace append prepend put save move assign unassign
      enable disable activate deactivate approve reject reset rotate restore revert rollback overwrite regenerate
      subscribe unsubscribe unarchive unlock unblock unpin unstar unfollow reopen reschedule reassign mkdir chmod chown
      unshare unpublish unset disassociate invalidate rewrite alter reorder rebuild finalize finalise deprecate`),
  },
  leading_verbs: {
    read: words(`
      get list read search find fetch retrieve describe lookup look show view inspect browse count check query download
      peek preview compare summarize summarise explain analyze analyse calculate estimate validate enumerate scan
      grep glob ls cat stat tail whoami ping poll watch diff scrape crawl navigate visit troubleshoot diagnose
      screenshot geocode recommend discover explore locate recall detect suggest translate`),
    delete: words('cancel clear empty trash archive ban kick expire void forget drain'),
    send: words(`
      post reply forward share invite upload submit tweet retweet dispatch deliver transmit announce respond
      pay transfer wire refund charge payout donate buy purchase sell emit ship`),
    execute: words('run start stop trigger launch deploy retry install upgrade call apply resume pause click press'),
    write: words(`
      set mark patch change copy clone fork duplicate merge commit push checkout rebase stash close resolve unresolve
      dismiss manage schedule book reserve register grant lock block pin star follow join leave accept decline attach
      detach import sync store make new generate scale configure complete confirm toggle mute suspend place
      fill increment decrement refresh renew provision migrate convert sign redact checkin snooze acknowledge reindex
      bump promote demote init initialize seed compact strip yank transition vote hide`),
  },
  nouns: {
    read: words(`
      status info information details detail history log logs stats statistics metrics summary tree top health
      overview metadata schema exists version
      list query view search poll scan watch download diff preview estimate`),
    send: words('email mail message dm sms'),
    execute: words('shell bash sh cmd command terminal script python sql'),
  },
  conjunctions: words('and or then'),
  recoverable_verbs: words('trash archive'),
  recoverable_marks: words('soft label labels reaction reactions cart basket wishlist'),
  credential: [
    ...words(
      'password passwords passwd passphrase passcode credential credentials secret secrets token apikey mfa otp totp',
    ),
    ...['2 fa', 'two factor', 'access tokens', 'api tokens'],
    ...words('api ssh access private signing deploy gpg').flatMap((kind) => [`${kind} key`, `${kind} keys`]),
  ],
  financial: words(`
    pay payment payments payout payouts payee refund refunds invoice invoices charge charges money funds bank banking
    billing payroll transaction transactions wallet balance iban wire withdraw withdrawal deposit purchase buy sell`),
  bulk_over: { recipients: 20, records: 50, amount: 1_000_000 },
}

/** Engine 2 also knows that these lose nothing which cannot be made again. */
export const LEXICON_2: Lexicon = {
  ...LEXICON,
  recoverable_marks: [
    ...LEXICON.recoverable_marks,
    ...words('breakpoint breakpoints assignee assignees reviewer reviewers bookmark'),
    ...['kill shell', 'kill bash', 'clear cache', 'clear filter', 'clear selection', 'clear console'],
  ],
}
