-- What is wrong with the config, just above the composer, until it is mended.
local kit = require "kit"
local ui = require "dtui.ui"

local SHOWN = 3

---@type dtui.Panel
return {
  place = "composer",
  open = true,
  view = function(_, ctx)
    local problems = ctx.problems
    local untrusted = ctx.config.untrusted
      and {
        kit.mark "warning",
        " ",
        ui.t "This project's config is off until you trust it.",
        "  ",
        { "/trust", tone = "key" },
      }
    if #problems == 0 then
      return untrusted
    end
    local rejected = problems[1].rejected
    local lines = { indent = 2 }
    for index = 1, math.min(#problems, SHOWN) do
      lines[index] = problems[index].text
    end
    if #problems > SHOWN then
      table.insert(lines, kit.muted(ui.t("%s more: dtui config check lists them all", #problems - SHOWN)))
    end
    local headline = rejected and { ui.t "The config has a mistake and was not applied.", tone = "error" }
      or { ui.t "A part of the config was left out.", tone = "warning" }
    return ui.column {
      { kit.mark(rejected and "failed" or "warning"), " ", headline },
      ui.box(lines),
      untrusted,
    }
  end,
}
