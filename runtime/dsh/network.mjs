// Says why a model cannot be reached. dsh and its providers' libraries drop the cause that `fetch` gives.
import { AsyncLocalStorage } from 'node:async_hooks'

/** @import { Chunk, Context } from './dsh.d.ts' */

/**
 * @typedef {Error & { code?: string, hostname?: string, port?: number, errors?: NetworkError[] }} NetworkError
 * @typedef {{ text: string, remedy: string, lasting?: boolean }} Diagnosis A `lasting` one is not worth a retry.
 */

const PROBE_MS = 10_000
/** OpenSSL's codes for a chain that ends in no trusted authority. */
const UNTRUSTED = [
  'CERT_UNTRUSTED', 'DEPTH_ZERO_SELF_SIGNED_CERT', 'SELF_SIGNED_CERT_IN_CHAIN', 'UNABLE_TO_GET_ISSUER_CERT',
  'UNABLE_TO_GET_ISSUER_CERT_LOCALLY', 'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
]
const OUT_OF_DATE = ['CERT_HAS_EXPIRED', 'CERT_NOT_YET_VALID']
const UNRESOLVED = ['EAI_AGAIN', 'EAI_FAIL', 'EAI_NODATA', 'ENOTFOUND']

/**
 * The innermost error. Where several addresses were tried, it is that of the first.
 * @param {NetworkError} error
 * @returns {NetworkError}
 */
function rootOf(error) {
  const inner = error.errors?.[0] ?? error.cause
  return inner instanceof Error ? rootOf(inner) : error
}

/**
 * It names hosts alone, since the rest of a URL may hold a password.
 * @param {NetworkError} error
 * @param {URL} url
 * @returns {Diagnosis}
 */
function diagnose(error, { host, protocol }) {
  const { code = '', message, hostname, port } = rootOf(error)
  const certificate = `The certificate of ${host} is not accepted (${message.split(/[;:]/)[0]})`
  if (UNTRUSTED.includes(code)) {
    const remedy = 'set NODE_EXTRA_CA_CERTS to a PEM file of the authority that signed it, such as your company\'s, and start dtui again'
    return { text: certificate, remedy, lasting: true }
  }
  if (OUT_OF_DATE.includes(code)) return { text: certificate, remedy: 'check this computer\'s clock, or have the certificate renewed', lasting: true }
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return { text: certificate, remedy: 'check the base URL, and whether the network wants you to sign in', lasting: true }
  }
  // dsh writes the proxy that it has chosen for each scheme into these variables.
  const variable = protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY'
  const proxy = URL.parse(process.env[variable] ?? '')
  if (proxy) {
    const proxyPort = Number(proxy.port || (proxy.protocol === 'https:' ? 443 : 80))
    // undici gives the last two when a proxy refuses a tunnel, and when TLS with the proxy fails.
    if (hostname === proxy.hostname || port === proxyPort || ['UND_ERR_ABORTED', 'UND_ERR_PRX_TLS'].includes(code)) {
      const remedy = `check the address and the password in ${variable}, or add the host to NO_PROXY`
      return { text: `The proxy ${proxy.host} gives no way to ${host} (${message})`, remedy }
    }
  }
  const remedy = `check the base URL and your connection, and set ${variable} if this network needs a proxy`
  if (UNRESOLVED.includes(code)) return { text: `DNS has no address for ${host} (${code})`, remedy }
  return { text: `Cannot connect to ${host} (${message.trim() || code})`, remedy }
}

/**
 * Puts the cause in the failure of each model request whose last `fetch` got no response.
 * @param {Context} ctx
 */
export function explainFailures(ctx) {
  /** @type {AsyncLocalStorage<{ diagnosis?: Diagnosis }>} */
  const requests = new AsyncLocalStorage()
  ctx.effect(() => {
    const original = globalThis.fetch
    globalThis.fetch = (input, init) => {
      const request = requests.getStore()
      if (!request) return original(input, init)
      request.diagnosis = undefined
      return original(input, init).catch(error => {
        const url = URL.parse(input instanceof Request ? input.url : input)
        // Only a network error is a TypeError with a cause. A cancel is not one.
        if (url && error instanceof TypeError && error.cause) request.diagnosis = diagnose(error, url)
        throw error
      })
    }
    return () => { globalThis.fetch = original }
  })
  ctx.on('llm/stream', (_options, next) => {
    /** @type {{ diagnosis?: Diagnosis }} */
    const request = {}
    const chunks = next()[Symbol.asyncIterator]()
    return {
      [Symbol.asyncIterator]: () => ({
        async next() {
          const item = await requests.run(request, () => chunks.next())
          return item.done || !request.diagnosis ? item : { value: explained(item.value, request.diagnosis) }
        },
        return: async () => await chunks.return?.() ?? { done: true, value: undefined },
      }),
    }
  })
}

/**
 * @param {Chunk} chunk
 * @param {Diagnosis} diagnosis
 * @returns {Chunk}
 */
function explained(chunk, { text, remedy, lasting }) {
  if (chunk.type !== 'finish' || chunk.reason?.kind !== 'error') return chunk
  // dsh retries only the codes that it knows.
  const failure = { ...chunk.reason.failure, message: `${text}. To fix: ${remedy}.`, ...lasting && { code: 'CERTIFICATE' } }
  return { ...chunk, reason: { ...chunk.reason, failure } }
}

/**
 * Whether a model's host answers at all. It is sent no key. There is no result if the host is not known.
 * @param {Context} ctx
 * @param {{ provider: string, model: string }} route
 */
export async function probe(ctx, { provider, model }) {
  const adapter = ctx.get('llm').adapters.get(provider)?.adapter
  const url = URL.parse(adapter?.current?.().models.getModel(provider, model)?.baseUrl ?? adapter?.dependencies?.options().baseURL ?? '')
  if (!url) return
  try {
    await fetch(url.origin, { method: 'HEAD', redirect: 'manual', signal: AbortSignal.timeout(PROBE_MS) })
    return { text: `${url.host} answers` }
  } catch (error) {
    return diagnose(/** @type {NetworkError} */ (error), url)
  }
}
