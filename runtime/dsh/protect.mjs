// Keeps a sandboxed agent from writing to dtui's and dsh's own folders where its workspace contains them, as the
// home folder does. They hold what the user has trusted, and programs that run outside the sandbox.
import { mkdirSync, realpathSync } from 'node:fs'
import { basename, dirname, relative, isAbsolute, sep } from 'node:path'

/** @import { Context, Policy } from './dsh.d.ts' */

/** @type {string[]} */
const FOLDERS = JSON.parse(process.env.DTUI_PROTECTED ?? '[]')
delete process.env.DTUI_PROTECTED

/**
 * @param {string} path
 * @param {string} folder
 */
function isIn(path, folder) {
  const way = relative(folder, path)
  return way.split(sep)[0] !== '..' && !isAbsolute(way)
}

/**
 * Where `path` really is, or would be once it is created.
 * @param {string} path
 * @returns {string}
 */
function real(path) {
  try {
    return realpathSync.native(path)
  } catch {
    return dirname(path) === path ? path : `${real(dirname(path))}${sep}${basename(path)}`
  }
}

/**
 * The protected folders that `policy` would let the agent write to.
 * @param {Policy} policy
 */
function exposed({ mode, workspaceRoot }) {
  if (mode !== 'workspace-write') return []
  return FOLDERS.map(real).filter(folder => isIn(folder, real(workspaceRoot)))
}

/**
 * bubblewrap's arguments that make `folders` read-only. A mount point cannot be renamed, so each folder between
 * them and the workspace becomes one too: otherwise the agent could move it away and put its own in its place.
 * @param {string[]} folders
 * @param {string} workspace
 */
function mounts(folders, workspace) {
  /** @type {Set<string>} */
  const between = new Set()
  for (const folder of folders) {
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    for (let step = dirname(folder); step.length > workspace.length; step = dirname(step)) between.add(step)
  }
  return [
    ...[...between].sort().flatMap(step => ['--bind', step, step]),
    ...folders.flatMap(folder => ['--ro-bind', folder, folder]),
  ]
}

/**
 * dsh's policy has no setting for this, so the two services that enforce it are wrapped.
 * @param {Context} ctx
 */
export function protectFolders(ctx) {
  ctx.inject(['sandbox'], scope => scope.effect(() => {
    const provider = Object.getPrototypeOf(scope.sandbox)
    const { confine } = provider
    provider.confine = async function (/** @type {string[]} */ argv, /** @type {Policy} */ policy, /** @type {unknown[]} */ ...rest) {
      const confined = await confine.call(this, argv, policy, ...rest)
      if (basename(confined.argv[0]) !== 'bwrap' || policy.mode !== 'workspace-write') return confined
      const separator = confined.argv.indexOf('--')
      const added = mounts(exposed(policy), real(policy.workspaceRoot))
      return { ...confined, argv: [...confined.argv.slice(0, separator), ...added, ...confined.argv.slice(separator)] }
    }
    return () => Object.assign(provider, { confine })
  }))
  ctx.inject(['fs'], scope => scope.effect(() => {
    const files = Object.getPrototypeOf(scope.fs)
    const { checkedTarget } = files
    // A profile may have chosen a file system with no sandbox.
    if (!checkedTarget) return () => {}
    files.checkedTarget = async function (/** @type {unknown} */ target, /** @type {Policy | undefined} */ given) {
      const checked = await checkedTarget.call(this, target, given)
      const policy = given ?? ctx.get('sandboxPolicy').resolve({})
      if (!exposed(policy).some(folder => isIn(real(checked.targetKey), folder))) return checked
      // dsh's own refusal, which tells the model how to ask the user.
      return checkedTarget.call(this, target, { ...policy, mode: 'read-only' })
    }
    return () => Object.assign(files, { checkedTarget })
  }))
}
