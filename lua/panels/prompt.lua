-- What `ctx.prompt` opens.
local kit = require "kit"
local ui = require "dtui.ui"

---@type dtui.Panel
return {
  title = "Enter text",
  size = 64,
  keys = { enter = "prompt.accept" },
  commands = {
    accept = {
      run = function(ctx)
        ctx.close(ctx.inputs.text or "")
      end,
    },
  },
  view = function(_, ctx)
    local props = ctx.props
    return ui.column {
      props.text,
      props.error and { kit.mark "failed", " ", { props.error, tone = "error" } },
      ui.input {
        id = "text",
        prompt = { ui.glyph "prompt", " " },
        value = props.value,
        placeholder = props.placeholder,
        masked = props.masked,
      },
      kit.hints(ctx, { { "prompt.accept", ui.t "accept" }, { "panel.close", ui.t "cancel" } }),
      gap = 1,
    }
  end,
}
