-- The tree of agents that this session has handed work to.
local kit = require "kit"
local ui = require "dtui.ui"

local MARKS = { completed = "done", idle = "pending", failed = "failed", error = "failed" }

---@param act fun(ctx: dtui.Context, subagent: table): any, string?
---@return dtui.Command
local function on_continuable(act)
  return {
    when = "selection",
    run = function(ctx)
      if not ctx.selection.continuable then
        return nil, ui.t "That subagent runs once: it takes no follow-up and no interrupt."
      end
      return act(ctx, ctx.selection)
    end,
  }
end

---@type dtui.Panel
return {
  title = "Subagents",
  keys = { enter = "subagents.attach", ["alt-m"] = "subagents.follow_up", ["alt-c"] = "subagents.interrupt" },
  commands = {
    toggle = { title = "Open subagents", slash = "subagents" },
    attach = {
      when = "selection",
      run = function(ctx)
        local subagent = ctx.selection
        ctx.close()
        return ctx.run("session.attach", { parent = subagent.parent, child = subagent.id })
      end,
    },
    follow_up = on_continuable(function(ctx, subagent)
      kit.attempt(ctx, { title = ui.t "Follow up", text = subagent.label }, function(text)
        return ctx.request("subagents.prompt", { id = subagent.id, text = text })
      end)
    end),
    interrupt = on_continuable(function(ctx, subagent)
      return ctx.request("subagents.interrupt", { id = subagent.id })
    end),
  },
  view = function(_, ctx)
    local subagents, selected = ctx.subagents or {}, ctx.selection or {}
    return kit.browser(ctx, {
      name = "subagents",
      needs = #subagents == 0 and "subagents.prompt" or nil,
      items = subagents,
      selected = ctx.props.selected,
      empty = ui.t "No subagents. Ask the agent to hand a task to one.",
      hints = {
        { "subagents.attach", ui.t "attach" },
        selected.continuable == true and { "subagents.follow_up", ui.t "follow up" },
        selected.continuable == true and selected.running and { "subagents.interrupt", ui.t "interrupt" },
      },
      row = function(subagent)
        local depth = subagent.depth
        return {
          depth > 1 and { ("  "):rep(depth - 2), ui.glyph("branch", "border"), " " },
          kit.mark(subagent.running and "running" or MARKS[subagent.status] or "pending"),
          " ",
          subagent.label,
          aside = kit.join(depth > 1 and ui.t("depth %s", depth), ui.t(subagent.status)),
        }
      end,
    })
  end,
}
