/** For building against Debian's golang-golang-x-mod-dev. */
export const GO_ENV = { ...process.env, GO111MODULE: 'off', GOPATH: '/usr/share/gocode', CGO_ENABLED: '0' }
