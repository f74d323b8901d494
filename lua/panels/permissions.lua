-- What the agent may do without asking.
local consent = require "kit.consent"
local kit = require "kit"
local ui = require "dtui.ui"

local SANDBOXES = {
  ["read-only"] = "The agent can read files, but not change them.",
  ["workspace-write"] = "The agent can change files in this workspace.",
  ["danger-full-access"] = "The agent can change any file that you can.",
}
local APPROVALS = { ask = "For more, it asks you.", never = "It never asks." }

---@param ctx dtui.Context
---@param preset dtui.Permission
local function select_preset(ctx, preset)
  if not consent(ctx, preset) then
    return nil
  end
  local _, problem = ctx.request("permissions.select", { name = preset.name })
  if not problem then
    ctx.run "permissions.close"
  end
  return nil, problem
end

---@param ctx dtui.Context
local function toggle_or_select(ctx)
  local wanted = kit.argument(ctx)
  if not wanted then
    return ctx.run("panel.toggle", { name = "permissions", props = ctx.args })
  end
  local presets, problem = ctx.request "permissions.list"
  for _, preset in ipairs(presets or {}) do
    if preset.name == wanted then
      return select_preset(ctx, preset)
    end
  end
  problem = problem or ui.t("There is no permission %s. /permissions lists them.", wanted)
  return kit.refuse(ctx, "permissions", problem)
end

---Whether the agent turns plan mode on and off by a command, as dsh does, and not as one of its modes.
---@param ctx dtui.View
---@return boolean
local function has_plan_command(ctx)
  for _, command in ipairs(ctx.agent_commands or {}) do
    if command.name == "plan" and not command.as_prompt then
      return true
    end
  end
  return false
end

---@param ctx dtui.Context
local function cycle(ctx)
  local modes, problem
  if kit.offers(ctx, "permissions.list") then
    -- The reply waits for the session to open, and by then the agent has listed its commands.
    modes, problem = ctx.request "permissions.list"
  end
  if has_plan_command(ctx) then
    return ctx.request("command.run", { line = ctx.planning and "/plan off" or "/plan" })
  elseif problem then
    return nil, problem
  end
  local safe = kit.filter(modes, function(mode)
    return not mode.consent
  end)
  local following = safe[1]
  for index, mode in ipairs(safe) do
    if mode.name == ctx.permission then
      following = safe[index % #safe + 1]
    end
  end
  if not following or following.name == ctx.permission then
    return ctx.notify(ui.t("%s has no other mode to switch to.", ctx.agent.title))
  end
  return ctx.request("permissions.select", { name = following.name })
end

---@type dtui.Panel
return {
  title = "Permissions",
  keys = { enter = "permissions.choose", ["ctrl-r"] = "permissions.refresh" },
  load = { presets = kit.request "permissions.list" },
  commands = {
    toggle = {
      title = "Open permissions",
      slash = "permissions",
      complete = function(ctx)
        return kit.map(ctx.request "permissions.list" or {}, function(preset)
          return { value = preset.name, description = preset.description }
        end)
      end,
      run = toggle_or_select,
    },
    cycle = { title = "Toggle plan mode, or go to the next mode", run = cycle },
    choose = {
      when = "selection",
      run = function(ctx)
        return select_preset(ctx, ctx.selection)
      end,
    },
  },
  view = function(_, ctx)
    local function policy(preset)
      local sandbox = preset.sandbox and ui.t("sandbox: %s", preset.sandbox)
      return kit.join(sandbox, preset.approval and ui.t("approval: %s", preset.approval))
    end
    return kit.browser(ctx, {
      name = "permissions",
      needs = "permissions.list",
      data = ctx.data.presets,
      items = ctx.data.presets.value,
      selected = ctx.permission,
      empty = ui.t "The agent has no presets to choose from.",
      hints = { { "permissions.choose", ui.t "use" } },
      row = function(preset)
        local name = { preset.name, tone = preset.consent and "error" or nil }
        local mark = ui.glyph(preset.name == ctx.permission and "checked" or "unchecked", "accent")
        return { mark, " ", name, "\t", kit.muted(policy(preset)), search = preset.name }
      end,
      detail_rows = 2,
      detail = function(preset)
        local narrow = (ctx.width or 0) < 80 and preset.sandbox
        local sandbox, approval = SANDBOXES[preset.sandbox], APPROVALS[preset.approval]
        local meaning = sandbox and { ui.t(sandbox), approval and { " ", ui.t(approval) } }
        return narrow and policy(preset) or preset.description or meaning or preset.title
      end,
    })
  end,
}
