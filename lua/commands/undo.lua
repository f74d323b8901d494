local undo = require "kit.undo"

---@type table<string, dtui.Command>
return {
  back = {
    title = "Undo the last turn",
    slash = "undo",
    run = function(ctx)
      return undo.back(ctx, {})
    end,
  },
  forward = { title = "Redo what was undone", slash = "redo", run = undo.forward },
}
