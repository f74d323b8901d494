// Holds each tool that can write until dtui has taken a snapshot, and says when the tool has ended.
import { EventEmitter, on } from 'node:events'
import { resolve } from 'node:path'

/** @import { Context, Execution, Session } from './dsh.d.ts' */

/** dsh's own tools that write nothing in the workspace. A subagent's tools are held one by one. */
const HARMLESS = new Set([
  'ask_user_question', 'create_goal', 'exit_plan_mode', 'get_goal', 'glob', 'grep', 'interrupt_agent', 'job_list',
  'list_agents', 'read', 'read_image', 'send_message', 'skill', 'subagent', 'subagent_fork', 'todo_write', 'update_goal',
  'web_fetch', 'web_search', 'workflow', 'working_directory',
])

/**
 * @param {Context} ctx
 * @returns {{ follow(args: { sessionId: string }, signal: AbortSignal): AsyncIterable<unknown>, release(args: { sessionId: string, call: string }): void }}
 */
export function holdWrites(ctx) {
  /** Each event is named after the session that dtui follows. */
  const writes = new EventEmitter()
  /** @type {Map<string, Map<string, () => void>>} What lets each held call go, by session and call. */
  const held = new Map()
  /** @type {WeakMap<Execution, { sessionId: string, call: string }>} */
  const running = new WeakMap()

  /**
   * The session that the user talks to, of which `session` may be a subagent.
   * @param {Session} session
   */
  function rootOf({ header }) {
    while (header.origin === 'subagent' && header.parentSession) {
      const parent = ctx.get('agents').get(header.parentSession)
      if (!parent) return header.parentSession
      header = parent.session.header
    }
    return header.id
  }

  ctx.on('tools/pre-execute', async (exec, next) => {
    const session = exec.agent?.session
    const sessionId = session && rootOf(session)
    const calls = sessionId && held.get(sessionId)
    if (!session || !sessionId || !calls || HARMLESS.has(exec.name) || exec.signal.aborted) return next()
    // An approval names the session's own calls by their ids.
    const call = session.header.id === sessionId ? exec.callId : `${session.header.id}/${exec.callId}`
    const file = exec.name === 'write' || exec.name === 'edit' ? exec.arguments?.file_path : undefined
    const folder = ctx.get('workingDirectory')?.get(session) ?? session.header.cwd
    running.set(exec, { sessionId, call })
    let go = () => {}
    const released = new Promise(release => { go = () => release(undefined) })
    calls.set(call, go)
    exec.signal.addEventListener('abort', go)
    writes.emit(sessionId, { held: call, path: typeof file === 'string' && folder ? resolve(folder, file) : undefined })
    await released
    exec.signal.removeEventListener('abort', go)
    calls.delete(call)
    return next()
  })
  ctx.on('tools/result', exec => {
    const write = running.get(exec)
    if (write) writes.emit(write.sessionId, { finished: write.call })
  })

  return {
    async *follow({ sessionId }, signal) {
      const calls = new Map()
      held.set(sessionId, calls)
      try {
        for await (const [write] of on(writes, sessionId, { signal })) yield write
      } finally {
        if (held.get(sessionId) === calls) held.delete(sessionId)
        for (const go of calls.values()) go()
      }
    },
    release: ({ sessionId, call }) => held.get(sessionId)?.get(call)?.(),
  }
}
