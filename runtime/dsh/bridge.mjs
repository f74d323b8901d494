// A dsh plugin that carries dsh's own gateway over stdin and stdout, one JSON object a line, in the
// envelopes of its web transport. `methods.mjs` adds what the gateway lacks.
import { once } from 'node:events'
import { loadAddonAlone } from './addon.mjs'
import { greeting, methods, quiesce } from './methods.mjs'
import { explainFailures } from './network.mjs'
import { protectFolders } from './protect.mjs'
import { countUsage } from './usage.mjs'
import { completeResults } from './results.mjs'
import { startWorkersByPath } from './worker.mjs'
import { holdWrites } from './writes.mjs'

/** @import { Context, Frame } from './dsh.d.ts' */

export const name = 'dtui-bridge'
export const inject = ['appExit', 'appReady', 'connection', 'typertGateway']

/** dtui skips a longer line, and would then wait for it forever. */
const LINE_LIMIT = 64 << 20
/** How long a frame may wait for others to join it. */
const BATCH_MS = 1
/** Puts the date after the working directory in the runtime context. */
const DATE_ORDER = 105

// dtui tunes Node through the environment. What dsh starts must get the user's own values.
for (const [name, value] of Object.entries(JSON.parse(process.env.DTUI_UNTUNED ?? '{}'))) {
  if (value === null) delete process.env[name]
  else process.env[name] = value
}
delete process.env.DTUI_UNTUNED

/** @param {Context} ctx */
export function apply(ctx) {
  ctx.effect(loadAddonAlone)
  protectFolders(ctx)
  countUsage(ctx)
  completeResults(ctx)
  explainFailures(ctx)
  ctx.effect(startWorkersByPath)
  // For the persona: dsh itself offers only `{{model}}` and `{{provider}}`.
  ctx.inject(['systemPrompt'], ({ systemPrompt }) => {
    systemPrompt.variable('cwd', ({ agent }) => agent?.session.header.cwd)
    // dsh appends its runtime context when that changes, so a new day leaves the cached prompt as it is.
    // `dsh-time-context` would add a message of its own every ten minutes.
    systemPrompt.context({ name: 'dtui:date', order: DATE_ORDER, text: () => `Today's date: ${new Date().toDateString()}.` })
  })
  const { connection, typertGateway: { wireStream } } = ctx
  const peer = connection.createPeer({ principal: { kind: 'owner' } })
  const api = connection.createSharedFetchHandler('/api')
  /** @type {(path: string, init?: RequestInit) => Promise<Response>} */
  const request = (path, init) => api.fetch(new Request(`http://dtui.invalid/api/${path}`, init), peer)
  const writes = holdWrites(ctx)
  /** @type {ReturnType<typeof methods>} */
  const extras = { ...methods(ctx, request), 'dtui/releaseTool': writes.release }
  const streams = new Map()

  // What other plugins print goes to stderr. Their child processes can still reach stdout, so each
  // write also starts a new line: one that they left unfinished cannot swallow a frame.
  const write = process.stdout.write.bind(process.stdout)
  process.stdout.write = process.stderr.write.bind(process.stderr)
  process.stdout.setMaxListeners(0)
  // A write costs more than a token does, so frames that are ready together go together.
  let batch = ''
  let batchStarted = 0
  function flush() {
    if (batch) write(`\n${batch}`)
    batch = ''
  }
  /** @param {unknown} frame */
  async function send(frame) {
    const line = JSON.stringify(frame)
    if (Buffer.byteLength(line) >= LINE_LIMIT) throw new Error(`a message is larger than ${LINE_LIMIT >> 20} MiB`)
    if (!batch) {
      batchStarted = performance.now()
      process.nextTick(flush)
    }
    batch += `${line}\n`
    if (performance.now() - batchStarted >= BATCH_MS) flush()
    if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain')
  }

  /** @param {Frame & { type: 'client-request' }} frame */
  async function call(frame) {
    const { rpcId, method, payload } = frame
    /** @param {object} result */
    const reply = result => send({ type: 'server-response', rpcId, result })
    try {
      if (Object.hasOwn(extras, method)) return await reply({ ok: true, value: await extras[method](payload.args) })
      const headers = { 'content-type': 'application/json' }
      const response = await request(method, { method: 'POST', headers, body: JSON.stringify(frame) })
      if (!response.ok) throw new Error(`${method}: ${response.status} ${await response.text()}`)
      await send(await response.json())
    } catch (error) {
      await reply({ ok: false, error: wireStream.failure(error) })
    }
  }

  /** @param {Frame & { type: 'open' }} frame */
  async function open({ streamId, endpoint, payload }) {
    const control = new AbortController()
    streams.set(streamId, control)
    try {
      const values = endpoint === 'dtui/writes'
        ? writes.follow(payload.args, control.signal)
        : await wireStream.open(endpoint, payload, undefined, peer, control.signal)
      for await (const value of values) {
        await send({ type: 'item', streamId, value })
      }
      await send({ type: 'end', streamId })
    } catch (error) {
      if (!control.signal.aborted) await send({ type: 'error', streamId, error: wireStream.failure(error) })
    } finally {
      streams.delete(streamId)
    }
  }

  /** @param {string} line */
  async function receive(line) {
    /** @type {Frame} */
    const frame = JSON.parse(line)
    if (frame.type === 'client-request') await call(frame)
    else if (frame.type === 'open') await open(frame)
    else if (frame.type === 'cancel') streams.get(frame.streamId)?.abort()
  }

  // Also reached when dtui is killed: the partial answer is kept, and no prompt stays in an inbox.
  const exit = ctx.appExit
  /** @type {Promise<unknown> | undefined} */
  let quitting
  const quit = () => quitting ??= quiesce(ctx).finally(() => exit(0))

  // Not node:readline, which also ends a line at U+2028 and U+2029 inside a JSON string.
  let partial = ''
  /** @param {string} text */
  function onData(text) {
    const lines = text.split('\n')
    lines[0] = partial + lines[0]
    partial = lines.pop() ?? ''
    for (const line of lines) receive(line).catch(error => console.error(`${name}: ${error}`))
  }

  const cancelReady = ctx.appReady.onReady(() => {
    process.stdin.setEncoding('utf8').on('data', onData).on('end', quit)
    process.stdout.on('error', quit)
    process.stderr.on('error', quit)
    send({ type: 'hello', value: greeting(ctx) }).catch(quit)
  })
  ctx.effect(() => () => {
    cancelReady()
    process.stdin.off('data', onData).off('end', quit).pause()
    for (const control of streams.values()) control.abort()
    flush()
    process.stdout.write = write
  })
}
