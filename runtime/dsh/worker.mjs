// dsh migrates a session of an older version in a worker thread, which it starts from a `file:` URL.
// The single-file dsh finds its embedded files only by path, so such a session could not be resumed.
import { syncBuiltinESMExports } from 'node:module'
import { fileURLToPath } from 'node:url'
import threads from 'node:worker_threads'

/** @returns {() => void} what undoes it */
export function startWorkersByPath() {
  const { Worker } = threads
  /** @param {typeof Worker} replacement */
  function install(replacement) {
    Object.assign(threads, { Worker: replacement })
    syncBuiltinESMExports()
  }
  install(class extends Worker {
    /** @param {ConstructorParameters<typeof Worker>} args */
    constructor(...[entry, options]) {
      super(entry instanceof URL && entry.protocol === 'file:' ? fileURLToPath(entry) : entry, options)
    }
  })
  return () => install(Worker)
}
