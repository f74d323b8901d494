-- A run of cargo test, pytest, Jest or Vitest as a tally and the names of what failed.
local ui = require "dtui.ui"

local FAILURES_SHOWN = 5
local TALLIES = { "^test result:", "^%s*Tests:?%s", "^[= ]*%d+ %a+.* in [%d.]+s" }
local FAILURES =
  { "^test (%S+) %.%.%. FAILED", "^FAILED (%S+)", "^%s*● (.+ › .+)", "^%s*FAIL%s+(.+ > .+)" }

---@param line string
---@param patterns string[]
---@return string?
local function first_match(line, patterns)
  for _, pattern in ipairs(patterns) do
    local found = line:match(pattern)
    if found then
      return found
    end
  end
end

---@param output dtui.Text
local function summarize(output)
  local passed, failed, names = 0, 0, {}
  for line in output:tail(5000):gsub("\27%[[%d;]*m", ""):gmatch "[^\r\n]+" do
    local start = line:sub(1, 200)
    if first_match(start, TALLIES) then
      passed = passed + tonumber(start:match "(%d+) passed" or 0)
      failed = failed + tonumber(start:match "(%d+) failed" or 0)
    end
    names[#names + 1] = first_match(start, FAILURES)
  end
  return passed, failed, names
end

---@type dtui.Card
local card = {
  match = { kind = "execute", title = { "*test*", "*jest*" } },
  view = function(call, ctx)
    local passed, failed, names = summarize(call.output)
    if call.status == "running" or passed + failed == 0 or ctx.expanded or ctx.page > 0 then
      return nil -- The stock card has the whole output.
    end
    local tone = failed > 0 and "error" or "success"
    local tally = passed .. " passed" .. (failed > 0 and ", " .. failed .. " failed" or "")
    local details =
      { ui.row { ui.gauge(passed / (passed + failed), { width = 16, tone = tone }), tally, gap = 1 } }
    for index = 1, math.min(#names, FAILURES_SHOWN) do
      table.insert(details, ui.text { names[index], tone = "error", wrap = false })
    end
    local mark = ui.glyph(failed > 0 and "failed" or "done", tone)
    return ui.column {
      ui.text { mark, { " Tests ", tone = "strong" }, call.title, wrap = false },
      ui.box { ui.column(details), indent = 2 },
    }
  end,
}

---@type dtui.Plugin
return { api = 1, needs = { "events" }, cards = { tests = card } }
