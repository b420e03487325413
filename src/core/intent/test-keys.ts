/** Public keys whose private halves are in print, so that a signature by one proves nothing. */
export const PUBLISHED_TEST_KEYS: ReadonlySet<string> = new Set([
  // RFC 8032, section 7.1.
  '11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo',
  'PUAXw-hDiVqStwqnTRt-vJyYLM8uxJaMwM1V8Sr0Zgw',
  '_FHNjmIYoaONpH7QAjDwWAgW7RO6MwOsXeuRFUiQgCU',
  'J4EX_BRMcjQPZ9DyMW6Dhs7_vyskKMnFH-98WX8dQm4',
  '7Bcrk61eVjv0kyxw4SRQNMNUZ-8u_U1k6_gZaDRn4r8',
  // The seal keys of Deedglass's test vectors.
  'pEzUz7QOOPD171uzsw5ASsNYKkd5Uq4K9zc4PQUk2e8',
  'NZrtW3sPKjtHKohezekKHwchbUTdn7ZKryUGnoIUCfU',
  'kZpYEMmQR9QjhAd22rSNi5P_-yOVIXIqE_1I32AbcXY',
])
