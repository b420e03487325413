export const OPERATOR_KEY = 'operator-key-for-tests-0123456789abcdef'

export const TEST_SECRETS = {
  EGRET_OPERATOR_KEY: OPERATOR_KEY,
  EGRET_KEYRING: 'test:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8',
  EGRET_ALLOW_LOOPBACK: 'true',
}
