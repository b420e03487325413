// The programs that run another command, which follows their own arguments.
import { CLUSTER_OPTIONS, CONTAINER_OPTIONS } from './infrastructure.ts'

export interface Wrapper {
  names: string
  /** The subcommands under which it wraps. Without it, it always does. */
  after?: string[]
  /** The options that take a value. */
  valued?: string
  /** How many operands of its own come before the command. With -1, the subcommand is the command's name. */
  skips?: number
  /** The options whose value is a script. */
  script?: string
  /** Its operands are no command. */
  onlyScript?: true
  /** It joins the command's words and hands them to a shell. */
  joins?: true
}

const CONTAINER_RUN = `${CONTAINER_OPTIONS} -e --env -u --user -w --workdir -v --volume --name --network --publish --mount --platform --entrypoint -f -m --memory --cpus -l --label`

export const WRAPPERS: Wrapper[] = [
  { names: 'sudo doas pkexec', valued: '-u -g -h -p -C -D -R -T -U --user --group --chdir' },
  { names: 'env cross-env', valued: '-u --unset -C --chdir', script: '-S --split-string' },
  {
    names:
      'command builtin nohup setsid busybox toybox unbuffer caffeinate chronic noglob xvfb-run proxychains torsocks wsl fakeroot unshare',
  },
  { names: 'exec', valued: '-a' },
  { names: 'time strace ltrace', valued: '-f -o -e -p --format --output' },
  { names: 'nice ionice stdbuf', valued: '-n -c -i -o -e --adjustment' },
  { names: 'timeout gtimeout', valued: '-s -k --signal --kill-after', skips: 1 },
  { names: 'chroot taskset chrt gosu su-exec', skips: 1 },
  { names: 'flock', valued: '-w -E', script: '-c --command', skips: 1 },
  { names: 'su runuser script', valued: '-s -u -g', script: '-c --command' },
  { names: 'nsenter', valued: '-t --target' },
  { names: 'sshpass dotenv', valued: '-p -f -e' },
  { names: 'watch', valued: '-n --interval', joins: true },
  { names: 'npx bunx pnpx uvx', valued: '-p --package --from --with', script: '-c --call' },
  { names: 'nix-shell', script: '--run --command' },
  { names: 'npm pnpm yarn bun bundle mise asdf', after: ['exec', 'dlx', 'x'], valued: '-p --package --filter' },
  { names: 'pnpm yarn', after: ['prisma', 'rimraf', 'wrangler'], skips: -1 },
  {
    names: 'uv poetry pipenv pdm hatch pipx conda mamba micromamba op doppler heroku railway',
    after: ['run'],
    valued: '-n --name -p --with --python -a --app',
  },
  { names: 'aws-vault direnv', after: ['exec'], skips: 1 },
  { names: 'tmux', after: ['new', 'new-session', 'new-window', 'send-keys'], valued: '-s -t -n -c', joins: true },
  {
    names: 'docker podman nerdctl docker-compose',
    after: ['exec', 'run', 'compose exec', 'compose run', 'container exec', 'container run'],
    valued: CONTAINER_RUN,
    skips: 1,
  },
  { names: 'kubectl oc k', after: ['exec', 'run', 'debug', 'rsh'], valued: `${CLUSTER_OPTIONS} --image`, skips: 1 },
  { names: 'git', after: ['submodule foreach', 'bisect run'], valued: '-C -c', joins: true },
  { names: 'git', after: ['rebase'], valued: '-C -c', script: '-x --exec', onlyScript: true },
  { names: 'ansible', valued: '-i -m -u', script: '-a --args' },
]
