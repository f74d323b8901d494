-- What a review compares the files with.
local kit = require "kit"
local ui = require "dtui.ui"

local scopes = {}

---@type { name: string, title: string, empty: string }[]
scopes.ALL = {
  { name = "turn", title = "Last turn", empty = "No file has changed since the last turn began." },
  { name = "session", title = "Session", empty = "No file has changed in this session." },
  { name = "new", title = "New", empty = "No file has changed since your last review." },
  { name = "head", title = "Uncommitted", empty = "No file differs from HEAD." },
}

---@param name string
---@return { name: string, title: string, empty: string }?, integer?
function scopes.find(name)
  for index, scope in ipairs(scopes.ALL) do
    if scope.name == name then
      return scope, index
    end
  end
end

---`name`, or if there are no checkpoints to compare with, the one scope that needs none.
---@param ctx dtui.View
---@param name string
---@return string
function scopes.usable(ctx, name)
  return ctx.checkpoints and ctx.checkpoints.unavailable and "head" or name
end

---The scope of the open panel.
---@param ctx dtui.View
---@return string
function scopes.current(ctx)
  local name = ctx.state["changes.scope"] or ctx.props.scope
  return scopes.find(name) and name or scopes.usable(ctx, "session")
end

---Prints a scope as a patch. All else is a warning, which keeps it off standard output.
---@param ctx dtui.Context
---@param name string
---@return any, string?
local function print_patch(ctx, name)
  local patch, problem = ctx.run("review.patch", { scope = name })
  if not patch then
    return nil, problem
  end
  if patch.note then
    ctx.notify(patch.note, "warning")
  end
  for _, file in ipairs(patch.left) do
    ctx.notify(ui.t("%s is not in the patch: %s", file.path, file.reason), "warning")
  end
  if patch.text ~= "" then
    return ctx.run("print", { text = patch.text })
  elseif #patch.left == 0 then
    ctx.notify(ui.t(assert(scopes.find(name)).empty), "warning")
  end
end

---Shows the scope that follows a slash command, or else `default`: in the panel, or without one as a patch.
---@param ctx dtui.Context
---@param command "panel.open"|"panel.toggle"
---@param default string
---@return any, string?
function scopes.show(ctx, command, default)
  local name = kit.argument(ctx) or ctx.args.scope or scopes.usable(ctx, default)
  if not scopes.find(name) then
    return nil, ui.t("There is no scope %s. Try turn, session, new or head.", name)
  elseif ctx.front_end ~= "screen" then
    return print_patch(ctx, name)
  end
  return ctx.run(command, { name = "changes", props = { scope = name, title = ctx.args.title } })
end

return scopes
