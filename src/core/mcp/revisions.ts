/** The revision that has no sessions, and in which every request says what its client can do. */
export const MODERN_REVISION = '2026-07-28'
/** The earlier revisions, which begin with `initialize`. The newest is first. */
export const LEGACY_REVISIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'] as const
