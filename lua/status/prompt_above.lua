-- The prompt that the rows in view answer, once it has scrolled out of sight.
local format = require "kit.format"
local ui = require "dtui.ui"

---@type dtui.Segment
return {
  line = "pinned",
  view = function(ctx)
    return ctx.prompt_above and { ui.glyph("user", "user.marker"), " ", format.gist(ctx.prompt_above) }
  end,
}
