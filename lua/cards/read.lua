local card = require "kit.card"
local format = require "kit.format"
local ui = require "dtui.ui"

---@type dtui.Card
return {
  match = { kind = "read" },
  view = function(call, ctx)
    local read = call.read
    if not read then
      return nil
    end
    local extent = format.plural(read.line_count, "%s line", "%s lines")
    if read.line_count > 0 and read.total_lines and read.line_count < read.total_lines then
      local last = read.first_line + read.line_count - 1
      extent = ui.t("lines %s-%s of %s", read.first_line, last, read.total_lines)
    end
    return card.frame(call, ctx, {
      verb = ui.t "Read",
      subject = format.file(read.path, ctx),
      aside = extent,
      card.previews(ctx)
        and ui.code(read.text, card.window(ctx, 3, { language = read.path, first_line = read.first_line })),
    })
  end,
}
