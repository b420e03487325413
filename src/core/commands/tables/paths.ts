// What a path's name says about the file. Each pattern reads a path with forward slashes and no `.` or `..` steps.

const oneOf = (list: string): string => `(?:${list.trim().split(/\s+/).join('|')})`
/** Any of these files or folders, or anything inside them. */
const within = (list: string): RegExp => new RegExp(`(?:^|/)${oneOf(list)}(?:/|$)`, 'i')

export const TEMPORARY: RegExp =
  /^((\/private)?(\/var)?\/tmp|(\/private)?\/var\/folders|\/dev\/shm|\$\{?(TMPDIR|TMP|TEMP|RUNNER_TEMP)\}?|\$\{TMPDIR:-\/tmp\}|%TE?MP%|\$env:TE?MP)\/./

/** What a build, a test run or a package manager makes again. */
export const REBUILT: RegExp = within(String.raw`
  node_modules bower_components __pycache__ \.pytest_cache \.mypy_cache \.ruff_cache \.hypothesis \.tox \.nox \.eggs
  [^/]{0,80}\.egg-info \.?venv htmlcov \.ipynb_checkpoints \.cache \.parcel-cache \.turbo \.next \.nuxt \.svelte-kit
  \.angular \.vite \.astro \.docusaurus \.expo \.nyc_output \.sass-cache \.dart_tool \.terraform DerivedData CMakeFiles
  cmake-build-[a-z]+ \.eslintcache \.DS_Store \.coverage Thumbs\.db var/lib/apt/lists var/cache`)

/** The same, but only inside a project: elsewhere these are ordinary words. */
export const PROJECT_OUTPUT: RegExp = within(String.raw`
  _?build dist out target obj coverage \.?te?mp cache \.output \.gradle _site Pods test-results playwright-report
  storybook-static package-lock\.json yarn\.lock pnpm-lock\.yaml`)

export const SCRATCH_FILE: RegExp =
  /(\.(py[co]|o|obj|class|tmp|temp|log|sw[op]|orig|rej|pid|tsbuildinfo)|\w~|\*~|index\.lock)$/i

/** A folder that is named for a passing experiment. */
export const SCRATCH_FOLDER: RegExp = /(scratch|repro|debug|sandbox|playground|te?mp|test[_-]|[_-]test$)[^/]{0,80}$/i

export const SECRETS: RegExp = within(String.raw`
  \.env(?:[.*-][\w.*-]{0,40})? [\w-]{1,40}\.env \.envrc \.dev\.vars \.netrc _netrc \.npmrc \.pypirc \.pgpass \.my\.cnf
  \.git-credentials \.htpasswd \.vault-token \.s3cfg \.boto \.ssh \.gnupg \.aws \.azure \.password-store
  \.kube/config kubeconfig \.docker/config\.json \.config/gcloud \.config/gh/hosts\.yml \.cargo/credentials(?:\.toml)?
  \.gem/credentials id_(?:rsa|dsa|ecdsa|ed25519)(?:_\w{1,40})? ssh_host_\w{1,20}_key
  [^/]{0,100}\.(?:pem|key|p12|pfx|jks|keystore|kdbx|ppk|keychain(?:-db)?|tfstate)
  \.?(?:secrets?|credentials)(?:\.\w{1,20})?\.(?:json|ya?ml|toml|ini|txt|csv|tfvars|properties) \.secrets
  (?:service[-_]?account|client_secret)[\w.-]{0,100}\.json wallet\.dat etc/g?shadow proc/[^/]{1,20}/environ run/secrets`)

/** Named like a secrets file, but made to be shared. */
export const NOT_SECRET: RegExp =
  /([._-](example|sample|template|dist|defaults|schema|pub|md|ts|js)|(^|\/)(example|sample|template|process)\.env|known_hosts|authorized_keys|\.(ssh|aws)\/config|(cert|certs|chain|ca|bundle|public|pub)\.(pem|key))$/i

export const WORKFLOWS: RegExp = within(String.raw`
  \.(?:github|gitea|forgejo)/(?:workflows|actions) \.gitlab-ci\.ya?ml \.circleci \.buildkite Jenkinsfile \.travis\.ya?ml
  azure-pipelines\.ya?ml bitbucket-pipelines\.ya?ml \.drone\.ya?ml \.woodpecker(?:\.ya?ml)? cloudbuild\.ya?ml
  buildspec\.ya?ml \.?appveyor\.ya?ml`)

/** What runs by itself later, and the settings that say what an agent may do. */
export const STARTUP: RegExp = within(String.raw`
  \.(?:bashrc|bash_profile|bash_login|profile|zshrc|zshenv|zprofile) config\.fish \.git/hooks \.git/config etc/cron[\w.]*
  var/spool/cron etc/profile(?:\.d)? etc/rc\.local etc/systemd \.config/(?:systemd|autostart) Launch(?:Agents|Daemons)
  \.claude/settings(?:\.local)?\.json \.mcp\.json \.cursor/mcp\.json \.codex/config\.toml
  \.gemini/settings\.json \.vscode/(?:settings|tasks|mcp)\.json \.husky`)

export const ACCESS_LISTS: RegExp = within(String.raw`
  authorized_keys2? etc/sudoers(?:\.d)? etc/(?:passwd|group|g?shadow|pam\.d) sshd_config(?:\.d)? \.rhosts CODEOWNERS`)

export const SYSTEM: RegExp =
  /^(\/(etc|boot|bin|sbin|lib(32|64)?|usr(?!\/(src|local))|sys|proc|System|var\/(lib|log))|[a-z]:\/Windows)(\/|$)/i
export const DISK: RegExp = /^\/dev\/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|md|dm-|loop|mapper\/|k?mem$)/
export const NOT_A_FILE: RegExp = /^(-|\/dev\/(null|zero|tty|stdout|stderr|stdin|fd\/\d+))$/
/** Stored data that version control does not usually hold. */
export const DATA_FILE: RegExp = /\.(db|sqlite3?|rdb|mdb|dump|tfstate)$|(^|\/)\.git(\/|$)/i
