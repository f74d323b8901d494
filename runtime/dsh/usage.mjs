// A projection of the tokens that each model has used. dsh's own totals mix the models, and leave compaction out.

/** @import { Context, LogEvent, Route, TokenUsage } from './dsh.d.ts' */

/**
 * @typedef {{ provider?: string, id?: string, input: number, cached: number, cache_write: number, output: number, longest: number }} Tally
 * `longest` is the most input that one request had.
 * @typedef {{ route: Route, models: Tally[] }} State
 */

/** dsh wants a schema for what it stores and sends. Only this file writes either. */
const UNCHECKED = { parse: (/** @type {unknown} */ value) => value }

/**
 * @param {State} state
 * @param {Route} route
 * @param {TokenUsage | undefined} usage
 * @returns {State}
 */
function add(state, { provider, model }, usage) {
  if (!usage) return state
  const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage
  const models = structuredClone(state.models)
  let tally = models.find(tally => tally.provider === provider && tally.id === model)
  if (!tally) {
    tally = { ...provider && { provider }, ...model && { id: model }, input: 0, cached: 0, cache_write: 0, output: 0, longest: 0 }
    models.push(tally)
  }
  tally.input += inputTokens
  tally.cached += cacheReadTokens
  tally.cache_write += cacheWriteTokens
  tally.output += outputTokens
  tally.longest = Math.max(tally.longest, inputTokens + cacheReadTokens + cacheWriteTokens)
  return { ...state, models }
}

/**
 * @param {State} state
 * @param {LogEvent} event
 * @returns {State}
 */
function apply(state, { type, data }) {
  switch (type) {
    case 'request/context':
      return { ...state, route: { provider: data.provider, model: data.model } }
    case 'assistant/message':
    case 'assistant/attempt':
      return add(state, state.route, data.usage ?? data.stream?.findLast(({ chunk }) => chunk?.type === 'usage')?.chunk?.usage)
    case 'compaction/summary':
      return add(state, data, data.usage)
    default:
      return state
  }
}

/**
 * A model's price in pi-ai's catalog, which is the only one of dsh's that has any.
 * @param {Context} ctx
 * @param {Tally} tally
 */
function priceOf(ctx, { provider = '', id = '', longest }) {
  const cost = ctx.get('llm')?.adapters.get(provider)?.adapter.current?.().models.getModel(provider, id)?.cost
  // Zero stands for a price that it does not know. Past a tier, the requests had different prices.
  if (!cost?.input || cost.tiers?.some(tier => longest > tier.inputTokensAbove)) return
  return {
    input: cost.input,
    output: cost.output,
    ...cost.cacheRead && { cached: cost.cacheRead },
    ...cost.cacheWrite && { cache_write: cost.cacheWrite },
  }
}

/** @param {Context} ctx */
export function countUsage(ctx) {
  ctx.inject(['sessionProjections'], ({ sessionProjections }) => {
    sessionProjections.register({
      key: 'dtuiModelUsage',
      stateVersion: 1,
      stateSchema: UNCHECKED,
      init: () => ({ route: {}, models: [] }),
      apply,
      wire: {
        viewSchema: UNCHECKED,
        view: (/** @type {State} */ { models }) => models.map(tally => ({ ...tally, price: priceOf(ctx, tally) ?? null })),
      },
    })
  })
}
