-- Asks whether the files of the config may run that changed while an agent could write them.
local format = require "kit.format"
local ui = require "dtui.ui"

local FILES_SHOWN = 8

---@type dtui.Command
return {
  title = "Trust the changes to your config",
  slash = "trust-config",
  run = function(ctx)
    local files, problem = ctx.run "config.changes"
    if not files then
      return nil, problem
    end
    local names = {}
    for path in pairs(files) do
      table.insert(names, (format.folder(path, ctx.home):gsub("%c", "?")))
    end
    if #names == 0 then
      return ctx.notify(ui.t "No change to your config is waiting to be trusted.")
    end
    table.sort(names)
    local lines = table.move(names, 1, math.min(#names, FILES_SHOWN), 2, {
      ui.t "An agent could have written these files, and they can run any program as you. Read them first.",
    })
    if #names > FILES_SHOWN then
      table.insert(lines, ui.t("and %s more", #names - FILES_SHOWN))
    end
    if ctx.confirm { title = ui.t "Trust these changes?", text = table.concat(lines, "\n") } then
      return ctx.run("config.trust", { files = files })
    end
  end,
}
