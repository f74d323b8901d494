// The parts of dsh 0.2.1 that the bridge relies on. Its packages are inside its executable, so their own types are out of reach.

export interface Session { header: { id: string, cwd?: string, origin?: string, parentSession?: string } }
export interface Selection { provider: string, model: string, reasoningEffort?: string }
export interface Policy { mode: string, workspaceRoot: string }
export interface Message { id: string, source: { kind: string } }

export interface Route { provider?: string, model?: string }
export interface TokenUsage { inputTokens: number, outputTokens: number, cacheReadTokens?: number, cacheWriteTokens?: number }
export interface LogEvent {
  type: string
  data: Route & { usage?: TokenUsage, stream?: { chunk?: { type: string, usage?: TokenUsage } }[] }
}
/** In US dollars for a million tokens. */
interface Cost { input: number, output: number, cacheRead: number, cacheWrite: number, tiers?: { inputTokensAbove: number }[] }
/** pi-ai's has `current`, and DeepSeek's own has `dependencies`. */
interface Adapter {
  current?(): { models: { getModel(provider: string, id: string): { cost: Cost, baseUrl: string } | undefined } }
  dependencies?: { options(): { baseURL: string } }
}
export interface Chunk { type: string, reason?: { kind: string, failure?: { message: string, code?: string } } }

export interface Agent {
  session: Session
  inbox: { nextTurn: Message[], nextStep: Message[], remove(id: string): void }
  cancel(cause: { kind: 'user' }, options: { keepInbox: boolean }): void
  whenIdle(): Promise<void>
}
export interface AgentOptions { meta?: Omit<Session['header'], 'id'> }
export interface AgentHandle { agent: Agent, dispose(): Promise<void> }

export interface Execution { name: string, callId: string, arguments?: Record<string, unknown>, agent?: Agent, signal: AbortSignal }

export interface Fiber {
  ctx: Context
  parent: { fiber: Fiber }
  entry?: Entry
  inject: Record<string, unknown>
  store?: Record<string, { fiber: Fiber }>
  await(): Promise<unknown>
}
export interface Entry {
  id: string
  disabled: boolean
  fiber?: Fiber
  options: { name: string, config?: { serverName?: string } }
  parent: { tree: { import(name: string): Promise<unknown> } }
}

interface Services {
  agents: { get(id: string): Agent | undefined, list(): Agent[] }
  credentials: { describe(name: string): Promise<{ configured: boolean }> }
  fs: object
  jobs: object
  llm: {
    adapters: Map<string, { adapter: Adapter }>
    resolveCallConfig(choice: Selection): Promise<Selection>
    listConfigurableProviders(): { provider: string, settingsNs: string, settingsPath: string[] }[]
  }
  loader: { entries(): Iterable<Entry> }
  permissionPresets: {
    catalog(): { options: { value: string, name: string, description?: string }[] }
    resolve(name: string): { sandbox: string, approval: string }
    set(session: Session, name: string): void
  }
  pluginManager: { listPlugins(): Promise<{ entryId: string, enabled: boolean, fiberPhase: string | null }[]> }
  profileContext: { installAnchor: string, startedBundles: string[] }
  sandbox: { confine(argv: string[], policy: object): Promise<{ argv: string[], denialSignatures: string[] }> }
  sandboxPolicy: { resolve(scope: { session?: Session }): Policy }
  sessionController: {
    fork(request: { sessionId: string }): Promise<{ sessionId: string }>
    resolveAgent(id: string): Promise<{ agent: Agent } | { error: Error }>
    agents: {
      selectionFor(agent: Agent): { current: Selection }
      selectForNextRequest(agent: Agent, selection: Selection): void
    }
  }
  sessionPersistence: { root?: string } | undefined
  sessionProjectionCache: { write(session: Session): Promise<void> } | undefined
  sessionProjections: { register(definition: object): void }
  sessions: { flush(session: Session): Promise<boolean> }
  settings: { describe(options: { redactSecrets: true }): { ns: string, value: any }[] } | undefined
  systemPrompt: {
    variable(name: string, value: (scope: { agent?: Agent }) => string | undefined): void
    context(context: { name: string, order: number, text: () => string }): void
  }
  tools: { schemas(agent?: Agent): { name: string, description: string }[] }
  workingDirectory: { get(session: Session): string, set(agent: Agent, path: string): Promise<string> } | undefined
}

/** A frame from dtui. */
export type Frame =
  | { type: 'client-request', rpcId: string, method: string, payload: { args: unknown } }
  | { type: 'open', streamId: string, endpoint: string, payload: { args: { sessionId: string } } }
  | { type: 'cancel', streamId: string }

export interface Context {
  get<Name extends keyof Services>(name: Name): Services[Name]
  get(name: string): unknown
  inject<Name extends keyof Services>(services: [Name], plugin: (scope: Context & Pick<Services, Name>) => void): void
  effect(start: () => () => void): void
  on(event: 'tools/pre-execute', listener: (exec: Execution, next: () => Promise<unknown>) => Promise<unknown>): void
  on<Result extends { value?: Record<string, unknown> }>(event: 'tools/execute', listener: (exec: Execution, next: () => Promise<Result>) => Promise<Result>): void
  on(event: 'llm/stream', listener: (options: object, next: () => AsyncIterable<Chunk>) => AsyncIterable<Chunk>): void
  on(event: 'tools/result', listener: (exec: Execution) => void): void
  appExit(code: number): void
  appReady: { onReady(listener: () => void): () => void }
  connection: {
    createPeer(options: { principal: { kind: 'owner' } }): object
    createSharedFetchHandler(prefix: string): { fetch(request: Request, peer: object): Promise<Response> }
  }
  typertGateway: {
    wireStream: {
      open(endpoint: string, payload: unknown, uplink: undefined, peer: object, signal: AbortSignal): Promise<AsyncIterable<unknown>>
      failure(error: unknown): object
    }
  }
}
