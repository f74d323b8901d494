-- The edits of this session, file by file.
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"

---The newest edits of a file that are compared and drawn.
local SHOWN = 50

---@type dtui.Panel
return {
  title = "Changes",
  place = "full",
  keys = { enter = "changes.reveal", ["alt-o"] = "changes.edit" },
  state = { files = {}, by_path = {} },
  fold = {
    ["tool.ended"] = function(state, call)
      local paths = call.paths
      if #paths == 0 or call.status ~= "done" then
        return
      end
      for _, path in ipairs(paths) do
        local file = state.by_path[path]
        if not file then
          file = { key = path, edits = {} }
          state.by_path[path] = file
          table.insert(state.files, file)
        end
        local edits = file.edits
        if edits[#edits] ~= call then
          edits[#edits + 1] = call
        end
      end
    end,
  },
  commands = {
    toggle = { title = "Open changes", slash = "changes" },
    reveal = {
      when = "selection",
      run = function(ctx)
        local edits = ctx.selection.edits
        local choices = kit.map(edits, function(_, index)
          local number = #edits + 1 - index
          local edit = edits[number]
          return { label = ui.t("Edit %s", number), detail = format.ago(edit.time, ctx.now), call = edit.id }
        end)
        local choice = #edits == 1 and choices[1]
          or ctx.pick { title = ui.t "Go to which edit?", items = choices }
        if choice then
          ctx.close()
          return ctx.run("transcript.reveal", { call = choice.call })
        end
      end,
    },
    edit = {
      when = "selection",
      run = function(ctx)
        return ctx.run("editor.open", { path = ctx.selection.key })
      end,
    },
  },
  view = function(state, ctx)
    return kit.browser(ctx, {
      name = "changes",
      items = state.files,
      empty = ui.t "No changes. Files that the agent edits or writes appear here.",
      hints = { { "changes.reveal", ui.t "go to the call" }, { "changes.edit", ui.t "open in $EDITOR" } },
      row = function(file)
        return { format.file(file.key, ctx), aside = format.plural(#file.edits, "%s edit", "%s edits") }
      end,
      detail = function(file)
        local column = ui.column { gap = 1 }
        for number = #file.edits, math.max(1, #file.edits - SHOWN + 1), -1 do
          local edit = kit.filter(file.edits[number].diffs, function(diff)
            return diff.path == file.key
          end)
          local box = ui.box { title = { ui.t("Edit %s", number), "  ", format.changes(edit) } }
          for index, diff in ipairs(edit) do
            table.insert(box, ui.column { index > 1 and ui.glyph("gap", "muted"), ui.diff(diff) })
          end
          table.insert(column, box)
        end
        local older = #file.edits - SHOWN
        table.insert(column, older > 0 and kit.muted(ui.t("%s older edits are in the transcript.", older)))
        return column
      end,
    })
  end,
}
