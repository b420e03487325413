// Base64 for short values, on the runtime's own codec. A library's would be a fifteenth of the offline verifier.

export function toBase64(bytes: Uint8Array): string {
  return btoa(String.fromCharCode(...bytes))
}

export function toBase64Url(bytes: Uint8Array): string {
  return toBase64(bytes).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '')
}

/** Throws on anything but the one spelling that `toBase64` gives. */
export function fromBase64(text: string): Uint8Array {
  const binary = atob(text)
  if (btoa(binary) !== text) throw new SyntaxError('The base64 is not canonical.')
  return Uint8Array.from(binary, (char) => char.charCodeAt(0))
}

/** Unpadded base64url, as strictly. */
export function fromBase64Url(text: string): Uint8Array {
  if (/[^\w-]/.test(text)) throw new SyntaxError('The text is not base64url.')
  return fromBase64(text.replaceAll('-', '+').replaceAll('_', '/') + '='.repeat(-text.length & 3))
}
