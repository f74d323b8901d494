// To load its 17 KB file-lock addon, the single-file dsh first extracts or re-hashes all 81 MB of its
// own packages, at every start. The addon needs none of them, so it is loaded from a copy of its own.
import { createHash } from 'node:crypto'
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

const EMBEDDED_ADDON = /^\/snapshot\/.*\/node-addon-system-[^/]+\/.*\.node$/

/** @param {string} embedded */
function extract(embedded) {
  const bytes = readFileSync(embedded)
  const path = fileURLToPath(new URL(`${createHash('sha256').update(bytes).digest('hex')}.node`, import.meta.url))
  if (!existsSync(path) || !readFileSync(path).equals(bytes)) {
    writeFileSync(`${path}.${process.pid}`, bytes, { mode: 0o600 })
    renameSync(`${path}.${process.pid}`, path)
  }
  return path
}

/** @returns {() => void} what undoes it */
export function loadAddonAlone() {
  const dlopen = process.dlopen
  process.dlopen = (module, path, ...flags) => {
    try {
      if (EMBEDDED_ADDON.test(path)) return dlopen(module, extract(path), ...flags)
    } catch {
      // This folder may be full, or mounted `noexec`; dsh's own way uses another.
    }
    dlopen(module, path, ...flags)
  }
  return () => { process.dlopen = dlopen }
}
