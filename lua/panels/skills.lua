local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---@type dtui.Panel
return {
  title = "Skills",
  keys = { enter = "skills.insert", ["ctrl-r"] = "skills.refresh" },
  load = { skills = kit.request "skills.list" },
  commands = {
    toggle = { title = "Open skills", slash = "skills", fallback = true },
    insert = {
      when = "selection",
      run = function(ctx)
        -- A skill is named at the start of a message, so a draft becomes its task.
        ctx.composer.set(("/%s %s"):format(ctx.selection.name, ctx.composer.text()))
        ctx.close()
      end,
    },
  },
  view = function(_, ctx)
    return kit.browser(ctx, {
      name = "skills",
      needs = "skills.list",
      data = ctx.data.skills,
      items = ctx.data.skills.value,
      empty = ui.t "No skills. A skill is a folder with a SKILL.md, such as .agents/skills/NAME.",
      hints = { { "skills.insert", ui.t "insert" } },
      row = function(skill)
        return { "/" .. skill.name, "\t", kit.muted(format.gist(skill.description or "")) }
      end,
      detail_rows = 3,
      detail = function(skill)
        return skill.description
      end,
    })
  end,
}
