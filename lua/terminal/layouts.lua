-- The preset layouts.

---@param title string
---@param across integer
---@param down integer
---@return dtui.PaneLayout
local function grid(title, across, down)
  local rows = {}
  for row = 1, down do
    rows[row] = { columns = {} }
    for column = 1, across do
      rows[row].columns[column] = "pane"
    end
  end
  return { title = title, columns = { "conversation", { rows = rows } }, sizes = { 1, across } }
end

---@type table<string, dtui.PaneLayout>
return {
  beside = { title = "Two side by side", columns = { "conversation", "pane" } },
  stacked = { title = "Two stacked", rows = { "conversation", "pane" } },
  three = { title = "One plus two", columns = { "conversation", { rows = { "pane", "pane" } } } },
  six = grid("Six panes", 2, 3),
  twelve = grid("Twelve panes", 3, 4),
}
