-- The nodes that a view returns. Each is a plain table, which Rust lays out, wraps, colours and scrolls.
local ui = {}

---@param kind string
---@return fun(spec: table): dtui.Node
local function node(kind)
  return function(spec)
    if type(spec) ~= "table" or spec.node then
      spec = { spec }
    end
    spec.node = kind
    return spec
  end
end

---A node whose first argument is its content, and whose second holds options.
---@param kind string
---@return fun(content: any, options?: table): dtui.Node
local function holder(kind)
  return function(content, options)
    local spec = { content, node = kind }
    for key, value in pairs(options or {}) do
      spec[key] = value
    end
    return spec
  end
end

---A line with options. A bare line is a text node too, and wraps.
---@type fun(spec: dtui.TextSpec|string): dtui.Node
ui.text = node "text"

---Children side by side.
---@type fun(spec: dtui.StackSpec): dtui.Node
ui.row = node "row"

---Children from top to bottom.
---@type fun(spec: dtui.StackSpec): dtui.Node
ui.column = node "column"

---A column with a border, a title, padding or an indent.
---@type fun(spec: dtui.BoxSpec): dtui.Node
ui.box = node "box"

---Rows to choose from. Selection, filtering and scrolling need no Lua.
---@type fun(spec: dtui.ListSpec): dtui.Node
ui.list = node "list"

---@type fun(spec: dtui.TableSpec): dtui.Node
ui.table = node "table"

---A text field, whose text is `ctx.inputs[id]`.
---@type fun(spec: dtui.InputSpec): dtui.Node
ui.input = node "input"

---@type fun(text: dtui.Text|string, options?: dtui.Sized): dtui.Node
ui.markdown = holder "markdown"

---@type fun(text: dtui.Text|string, options?: dtui.CodeOptions): dtui.Node
ui.code = holder "code"

---With an `id`, in a panel, it has a cursor, which is `ctx.cursor`.
---@type fun(diff: dtui.Diff, options?: dtui.DiffOptions): dtui.Node
ui.diff = holder "diff"

---A program's output, with its colours.
---@type fun(text: dtui.Text|string, options?: dtui.OutputOptions): dtui.Node
ui.output = holder "output"

---@type fun(image: dtui.Image, options?: dtui.Sized): dtui.Node
ui.image = holder "image"

---A bar that is filled from 0 to 1.
---@type fun(value: number, options?: dtui.GaugeOptions): dtui.Node
ui.gauge = holder "gauge"

---One of the theme's glyphs, as a span.
---@param name string
---@param tone? string
---@return dtui.Line
function ui.glyph(name, tone)
  return { name, node = "glyph", tone = tone }
end

---The theme's spinner, as a span.
---@param tone? string
---@return dtui.Line
function ui.spinner(tone)
  return { node = "spinner", tone = tone }
end

---The time since `since`, after a space, as a span. In a segment that has a spinner it counts on by itself. It is
---empty in the first second, and where spinners stand still.
---@param since integer Milliseconds since the Unix epoch.
---@param tone? string
---@return dtui.Line
function ui.elapsed(since, tone)
  return { since, node = "elapsed", tone = tone }
end

---The `strings` of the language in use. dtui fills it once the document is merged.
---@type table<string, string>
ui.strings = {}

---Translates `text`, then formats it. Call it in views and commands: dtui translates titles itself.
---@param text string
---@param ... any
---@return string
function ui.t(text, ...)
  text = ui.strings[text] or text
  return select("#", ...) == 0 and text or text:format(...)
end

---What is equal for two texts that differ only in case, or in how their accents are encoded. It knows all of Unicode
---in views and commands, since dtui replaces it once the document is merged.
---@param text string
---@return string
function ui.fold(text)
  return text:lower()
end

return ui
