// The `dtui/*` methods: each reaches a dsh service that the gateway does not expose.
import { createWriteStream, readFileSync } from 'node:fs'
import { pipeline } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { probe } from './network.mjs'

/** @import { Agent, AgentHandle, AgentOptions, Context, Entry, Fiber } from './dsh.d.ts' */

const REQUIRED_SERVICES = ['agents', 'agentLoop', 'commands', 'credentials', 'llm', 'sessionController', 'sessionPersistence', 'tools']
/** How long a turn that ignores its cancellation may hold up a release or an exit. */
const TIMEOUT_MS = 2000
/** dsh's sandbox modes, the strictest first. */
const SANDBOXES = ['read-only', 'workspace-write', 'danger-full-access']

/**
 * What dtui needs to know before it sends anything.
 * @param {Context} ctx
 */
export function greeting(ctx) {
  const profile = ctx.get('profileContext')
  return {
    version: JSON.parse(readFileSync(profile.installAnchor, 'utf8')).version,
    bundles: profile.startedBundles,
    missing: REQUIRED_SERVICES.filter(service => ctx.get(service) === undefined),
    sessions: ctx.get('sessionPersistence')?.root,
  }
}

/**
 * Takes a person's prompts out of the inbox, where a cancel would leave them to run later.
 * @param {Agent} agent
 */
function withdraw({ inbox }) {
  for (const { id, source } of [...inbox.nextTurn, ...inbox.nextStep]) {
    if (source.kind === 'user') inbox.remove(id)
  }
}

/** @param {Agent} agent */
function cancel(agent) {
  withdraw(agent)
  agent.cancel({ kind: 'user' }, { keepInbox: true })
}

/**
 * @param {Context} ctx
 * @param {Agent} agent
 */
async function stopAndSave(ctx, agent) {
  cancel(agent)
  await Promise.race([agent.whenIdle(), sleep(TIMEOUT_MS, undefined, { ref: false })])
  await ctx.get('sessions').flush(agent.session)
  // Sessions are listed from this cache, which takes a title that came after the turn only on a timer.
  await Promise.allSettled([ctx.get('sessionProjectionCache')?.write(agent.session)])
}

/**
 * Stops and saves every session.
 * @param {Context} ctx
 */
export function quiesce(ctx) {
  return Promise.allSettled((ctx.get('agents')?.list() ?? []).map(agent => stopAndSave(ctx, agent)))
}

/**
 * Only an agent's handle can dispose it and so unlock its session, and the gateway throws handles away.
 * @param {Context} ctx
 * @param {(options: AgentOptions) => AgentOptions} adjust changes what an agent is made with
 * @returns {WeakMap<Agent, AgentHandle>}
 */
function keepHandles(ctx, adjust) {
  const handles = new WeakMap()
  ctx.inject(['agents'], scope => scope.effect(() => {
    const registry = Object.getPrototypeOf(scope.agents)
    const originals = { create: registry.create, resume: registry.resume }
    for (const [method, original] of Object.entries(originals)) {
      registry[method] = async function (/** @type {AgentOptions} */ options) {
        const handle = await original.call(this, adjust(options))
        handles.set(handle.agent, handle)
        return handle
      }
    }
    return () => Object.assign(registry, originals)
  }))
  return handles
}

/**
 * `fiber`, and every fiber whose end would stop it.
 * @param {Fiber | undefined} fiber
 */
function providersOf(fiber) {
  const found = new Set(fiber ? [fiber] : [])
  for (const { store, parent } of found) {
    found.add(parent.fiber)
    for (const service of Object.values(store ?? {})) found.add(service.fiber)
  }
  return found
}

/**
 * Why an enabled plugin is not running, if it is not.
 * @param {Entry} entry
 */
async function failureOf({ fiber, parent, options }) {
  const missing = Object.keys(fiber?.inject ?? {}).filter(service => fiber?.ctx.get(service) === undefined)
  if (missing.length > 0) return `waits for ${missing.join(', ')}`
  try {
    await Promise.race([fiber ? fiber.await() : parent.tree.import(options.name), sleep(TIMEOUT_MS, undefined, { ref: false })])
  } catch (error) {
    return error instanceof Error ? error.message : String(error)
  }
}

/**
 * @param {Context} ctx
 * @param {(path: string) => Promise<Response>} get fetches a path of the gateway
 * @returns {Record<string, (args: any) => unknown>}
 */
export function methods(ctx, get) {
  /** @type {Map<string | undefined, string>} The folder for the fork that is being made of a session. */
  const moves = new Map()
  const handles = keepHandles(ctx, options => {
    const cwd = options.meta?.origin === 'subagent' ? undefined : moves.get(options.meta?.parentSession)
    return cwd ? { ...options, meta: { ...options.meta, cwd } } : options
  })
  /** @type {(sessionId: string, act: (agent: Agent) => unknown) => unknown} */
  const ifLive = (sessionId, act) => {
    const agent = ctx.get('agents').get(sessionId)
    return agent && act(agent)
  }
  /** @param {string} sessionId */
  async function agentOf(sessionId) {
    const found = await ctx.get('sessionController').resolveAgent(sessionId)
    if ('error' in found) throw found.error
    return found.agent
  }

  return {
    'dtui/ping': () => {},

    async 'dtui/attach'({ sessionId }) {
      const agent = await agentOf(sessionId)
      withdraw(agent)
      return ctx.get('sessionController').agents.selectionFor(agent).current
    },
    'dtui/release': ({ sessionId }) => ifLive(sessionId, agent => stopAndSave(ctx, agent).finally(() => handles.get(agent)?.dispose())),
    'dtui/cancel': ({ sessionId }) => ifLive(sessionId, cancel),
    'dtui/withdraw': ({ sessionId }) => ifLive(sessionId, withdraw),
    'dtui/flush': ({ sessionId }) => ifLive(sessionId, agent => ctx.get('sessions').flush(agent.session)),

    // `session/fork` always gives the copy its parent's folder.
    async 'dtui/forkInto'({ sessionId, cwd }) {
      moves.set(sessionId, cwd)
      const forked = await ctx.get('sessionController').fork({ sessionId }).finally(() => moves.delete(sessionId))
      await ctx.get('workingDirectory')?.set(await agentOf(forked.sessionId), cwd)
      return forked
    },

    // `session/selectModel` also saves the choice as the default.
    async 'dtui/selectModel'({ sessionId, ...choice }) {
      const { provider, model, reasoningEffort } = await ctx.get('llm').resolveCallConfig(choice)
      const selection = { provider, model, ...reasoningEffort && { reasoningEffort } }
      ctx.get('sessionController').agents.selectForNextRequest(await agentOf(sessionId), selection)
    },

    /** The name of the credential that a provider needs and whether it is set; nothing if it needs none. */
    async 'dtui/credential'({ provider }) {
      const route = ctx.get('llm').listConfigurableProviders().find(route => route.provider === provider)
      const settings = ctx.get('settings')?.describe({ redactSecrets: true }).find(({ ns }) => ns === route?.settingsNs)
      const name = route?.settingsPath.reduce((value, key) => value?.[key], settings?.value)?.apiKeyEnv
      if (!name) return
      return { name, configured: (await ctx.get('credentials').describe(name)).configured }
    },

    'dtui/probe': route => probe(ctx, route),

    async 'dtui/confine'({ sessionId, argv }) {
      const policy = ctx.get('sandboxPolicy').resolve({ session: sessionId && (await agentOf(sessionId)).session })
      if (policy.mode === 'danger-full-access') return { mode: policy.mode, confined: false, argv }
      const wrapped = await ctx.get('sandbox').confine(argv, policy)
      return { mode: policy.mode, confined: true, argv: wrapped.argv, denials: wrapped.denialSignatures }
    },

    'dtui/permissions'() {
      const presets = ctx.get('permissionPresets')
      return presets.catalog().options.map(({ value, name, description }) => {
        const { sandbox, approval } = presets.resolve(value)
        return { name: value, title: name, description, sandbox, approval }
      })
    },

    /** Gives a session a preset. Unless `loosen` is set, a stricter sandbox stays. */
    async 'dtui/restorePermission'({ sessionId, preset, loosen }) {
      const { session } = await agentOf(sessionId)
      const presets = ctx.get('permissionPresets')
      const now = SANDBOXES.indexOf(ctx.get('sandboxPolicy').resolve({ session }).mode)
      if (loosen || SANDBOXES.indexOf(presets.resolve(preset).sandbox) <= now) presets.set(session, preset)
    },

    'dtui/tools': ({ sessionId }) => ({
      tools: ctx.get('tools').schemas(ctx.get('agents').get(sessionId)).map(({ name, description }) => ({ name, description })),
      servers: [...ctx.get('loader').entries()]
        .filter(({ options }) => options.name === '@deepseek-ai/dsh-mcp-client')
        .map(({ options, disabled }) => ({ name: options.config?.serverName, enabled: !disabled })),
    }),

    /** Each plugin, with the ids of the plugins whose services it uses, however indirectly. */
    async 'dtui/plugins'() {
      const entries = new Map([...ctx.get('loader').entries()].map(entry => [entry.id, entry]))
      return Promise.all((await ctx.get('pluginManager').listPlugins()).map(async plugin => {
        const entry = entries.get(plugin.entryId)
        const needs = [...new Set([...providersOf(entry?.fiber)].flatMap(fiber => fiber.entry?.id ?? []))]
        const error = entry && plugin.enabled && plugin.fiberPhase !== 'active' ? await failureOf(entry) : undefined
        return { ...plugin, meta: undefined, needs, error }
      }))
    },

    /** Streams the archive into `path`, which dtui has created: it may be too large for one line. */
    async 'dtui/export'({ sessionId, path }) {
      const response = await get(`session.export?sessionId=${encodeURIComponent(sessionId)}`)
      if (!response.ok || !response.body) throw new Error(await response.text())
      await pipeline(response.body, createWriteStream(path, { flags: 'r+' }))
    },
  }
}
