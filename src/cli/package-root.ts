import { join } from 'node:path'

/** This file stands two folders below the root, in the source and in the build alike. */
export const PACKAGE_ROOT: string = join(import.meta.dirname, '../..')
