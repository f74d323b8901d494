-- How full the context window is and what the session has cost. It needs no grant at all.
local ui = require "dtui.ui"

---@param usage? dtui.Usage
---@param width? integer
---@return dtui.Child
local function bar(usage, width)
  if usage and usage.used and usage.limit and usage.limit > 0 then
    local share = usage.used / usage.limit
    local tone = share >= 0.85 and "error" or share >= 0.6 and "warning" or "success"
    local gauge = ui.gauge(share, { width = width, tone = tone, grow = not width and 1 or nil })
    return ui.row { gauge, { ("%.0f%%"):format(share * 100), tone = tone }, gap = 1 }
  end
end

---@param usage? dtui.Usage
---@return string?
local function cost(usage)
  return usage and usage.cost and ("%.2f %s"):format(usage.cost.amount, usage.cost.currency)
end

---@type dtui.Panel
local panel = {
  title = "Context and cost",
  place = "right",
  size = 36,
  commands = { toggle = { title = "Open context and cost", slash = "gauge" } },
  view = function(_, ctx)
    local usage, rows = ctx.usage, {}
    if not usage then
      return { "The agent has not reported its usage yet.", tone = "muted" }
    end
    for _, share in ipairs(usage.breakdown) do
      table.insert(rows, { { share.name, tone = "muted" }, share.tokens })
    end
    for _, kind in ipairs(usage.tokens and { "input", "cached", "output" } or {}) do
      table.insert(rows, { { "Total " .. kind, tone = "muted" }, usage.tokens[kind] })
    end
    table.insert(rows, { { "Cost", tone = "muted" }, cost(usage) or "not reported" })
    return ui.column { bar(usage), ui.table { rows = rows }, gap = 1 }
  end,
}

---@type dtui.Plugin
return {
  api = 1,
  panels = { gauge = panel },
  status = {
    gauge = {
      side = "right",
      order = 45,
      priority = 55,
      view = function(ctx)
        local full = bar(ctx.usage, 8)
        return full and ui.row { full, cost(ctx.usage), gap = 1 }
      end,
    },
  },
}
