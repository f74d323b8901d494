-- What happened out of sight, newest first, one row for each plan, job or subagent.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

local TOPICS = {
  plan = { name = "Plan", panel = "projections" },
  job = { name = "Job", panel = "jobs" },
  subagent = { name = "Subagent", panel = "subagents" },
}
local SHOWN = 200

---@type dtui.Panel
return {
  title = "Activity",
  keys = { enter = "activity.follow" },
  state = { notices = {}, events = 0 },
  fold = {
    activity = function(state, event)
      local key = event.topic .. " " .. event.key
      local count = (state.notices[key] or { count = 0 }).count + 1
      state.events = state.events + 1
      state.notices[key] = { key = key, event = event, count = count, order = state.events }
    end,
  },
  commands = {
    toggle = { title = "Open activity", slash = "activity" },
    follow = {
      when = "selection",
      run = function(ctx)
        local event = ctx.selection.event
        ctx.close()
        ctx.open(TOPICS[event.topic].panel, { selected = event.key })
      end,
    },
  },
  view = function(state, ctx)
    local notices, labels = {}, {}
    for _, subagent in ipairs(ctx.subagents or {}) do
      labels[subagent.id] = ('"%s"'):format(subagent.label)
    end
    for _, notice in pairs(state.notices) do
      table.insert(notices, notice)
    end
    table.sort(notices, function(one, other)
      return one.order > other.order
    end)
    return kit.browser(ctx, {
      name = "activity",
      items = table.move(notices, 1, math.min(#notices, SHOWN), 1, {}),
      empty = ui.t "Nothing yet. Plans, jobs and subagents report here.",
      hints = { { "activity.follow", ui.t "open" } },
      row = function(notice)
        local event = notice.event
        local updates = notice.count > 1 and ui.t("%s updates", notice.count)
        return {
          kit.muted(ui.t(TOPICS[event.topic].name)),
          "\t",
          (event.text:gsub("[%w-]+", labels)),
          aside = kit.join(updates, format.ago(event.time, ctx.now)),
        }
      end,
    })
  end,
}
