// Adds to a tool's logged result what dsh leaves out and a card needs, also after a resume: the exact bytes and the
// place of a change, and what an interrupted command had printed. It goes in `meta`, which no model sees.
import { readFile, stat } from 'node:fs/promises'
import { resolve } from 'node:path'

/** @import { Context, Execution } from './dsh.d.ts' */

/** The largest file that is compared, in bytes. */
const FILE_LIMIT = 8 << 20
/** The longest change and the longest end of an output that are logged, in UTF-16 units. */
const CHANGE_LIMIT = 1 << 20
const OUTPUT_LIMIT = 32 << 10
/** Unchanged lines kept on each side of a change. */
const CONTEXT = 3

/**
 * A file's text with its byte order mark and its line endings, if it is a file and not too large.
 * @param {string} path
 */
async function exactText(path) {
  try {
    const file = await stat(path)
    return file.isFile() && file.size <= FILE_LIMIT ? await readFile(path, 'utf8') : undefined
  } catch {
    return undefined
  }
}

/**
 * `exact` if it is the text that dsh reports as `normalized`, which it is not if the file changed meanwhile.
 * @param {string | undefined} exact
 * @param {string} normalized
 */
function confirmed(exact, normalized) {
  const lines = exact?.replaceAll('\r\n', '\n')
  return lines === normalized || lines === `\ufeff${normalized}` ? exact : undefined
}

/**
 * Both texts from just before the first line that differs to just after the last.
 * @param {string} before
 * @param {string} after
 */
function changeBetween(before, after) {
  const [old, now] = [before, after].map(text => text.split(/(?<=\n)/))
  const shorter = Math.min(old.length, now.length)
  let head = 0
  while (head < shorter && old[head] === now[head]) head++
  let tail = 0
  while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail++
  const start = Math.max(0, head - CONTEXT)
  const [oldText, newText] = [old, now].map(lines => lines.slice(start, lines.length - tail + CONTEXT).join(''))
  return oldText.length + newText.length <= CHANGE_LIMIT ? { firstLine: start + 1, oldText, newText } : undefined
}

/** @param {Context} ctx */
export function completeResults(ctx) {
  /** @type {WeakMap<Execution, object>} */
  const changes = new WeakMap()
  /** @type {Map<string, object>} What each killed command had printed, by session and call. */
  const printed = new Map()

  ctx.on('tools/execute', async (exec, next) => {
    const session = exec.agent?.session
    const file = exec.arguments?.file_path
    const folder = session && (ctx.get('workingDirectory')?.get(session) ?? session.header.cwd)
    if (!['write', 'edit'].includes(exec.name) || typeof file !== 'string' || !folder) return next()
    const path = resolve(folder, file)
    const earlier = await exactText(path)
    const result = await next()
    const { before, after } = result.value ?? {}
    if (typeof before !== 'string' || typeof after !== 'string') return result
    const [old, now] = [confirmed(earlier, before), confirmed(await exactText(path), after)]
    const isExact = old !== undefined && now !== undefined
    // dsh's own two texts still give the place, but if they are equal they hide what changed.
    const change = isExact ? changeBetween(old, now) : before !== after && changeBetween(before, after)
    if (change) changes.set(exec, { change })
    return result
  })

  // An interrupted call removes its job, and the output with it, before it has a result.
  ctx.inject(['jobs'], scope => scope.effect(() => {
    const registry = Object.getPrototypeOf(scope.jobs)
    const { remove } = registry
    registry.remove = function (/** @type {string} */ id, /** @type {string} */ owner) {
      const { status, toolCall } = this.expect(id, owner)
      if (status === 'killed' && toolCall) {
        /** @type {{ channel?: string, text: string }[]} */
        const chunks = this.readAt(id, 0, owner).chunks
        const [stdout, stderr] = ['stdout', 'stderr'].map(channel =>
          chunks.filter(chunk => chunk.channel === channel).map(chunk => chunk.text).join('').slice(-OUTPUT_LIMIT))
        printed.set(`${owner}/${toolCall.callId}`, { printed: { stdout, stderr } })
      }
      return remove.call(this, id, owner)
    }
    return () => Object.assign(registry, { remove })
  }))

  // No hook can add to `meta`: dsh builds a result anew from what a hook returns.
  ctx.inject(['tools'], scope => scope.effect(() => {
    const tools = Object.getPrototypeOf(scope.tools)
    const { finishScheduledExecution } = tools
    tools.finishScheduledExecution = function (/** @type {Execution} */ exec, /** @type {{ isError: boolean, meta?: object }} */ result) {
      const key = `${exec.agent?.session.header.id}/${exec.callId}`
      const dtui = result.isError ? printed.get(key) : changes.get(exec)
      printed.delete(key)
      return finishScheduledExecution.call(this, exec, dtui ? { ...result, meta: { ...result.meta, dtui } } : result)
    }
    return () => Object.assign(tools, { finishScheduledExecution })
  }))
}
