-- What `ctx.pick` and `ctx.confirm` open.
local kit = require "kit"
local ui = require "dtui.ui"

---@type dtui.Panel
return {
  title = "Choose",
  size = 64,
  keys = { enter = "picker.choose" },
  commands = {
    choose = {
      when = "selection",
      run = function(ctx)
        ctx.close(ctx.selection)
      end,
    },
  },
  view = function(_, ctx)
    local props = ctx.props
    return kit.browser(ctx, {
      name = "picker",
      note = props.text,
      items = props.items,
      selected = props.selected,
      placeholder = #(props.items or {}) > 2 and ui.t "Type to filter",
      empty = ui.t "There is nothing to choose from.",
      hints = { { "picker.choose", ui.t "choose" } },
      row = function(item)
        if type(item) ~= "table" then
          return item
        end
        return { item.label, item.detail and { "\t", kit.muted(item.detail) }, key = item.label }
      end,
    })
  end,
}
