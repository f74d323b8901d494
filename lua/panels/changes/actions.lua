-- What the keys of the Review panel do, but for comments.
local files = require "panels.changes.files"
local format = require "kit.format"
local kit = require "kit"
local ui = require "dtui.ui"
local view = require "panels.changes.view"

local actions = {}

---Selects the file `steps` away, if there is one. With `at_end`, the cursor starts on its last hunk.
---@param ctx dtui.Context
---@param steps integer
---@param at_end? boolean
---@return boolean
function actions.step_file(ctx, steps, at_end)
  local file = ctx.selection.all[ctx.selection.index + steps]
  if file then
    ctx.state["changes.at_end"] = at_end and file.path or nil
    ctx.run("panel.select", { name = "changes", key = file.path })
  end
  return file ~= nil
end

---Goes to the next hunk or the previous, in this file or the one beside it.
---@param ctx dtui.Context
---@param steps 1|-1
function actions.step_hunk(ctx, steps)
  local command = steps > 0 and "panel.next_hunk" or "panel.previous_hunk"
  if files.current(ctx) and not ctx.run(command, { name = "changes" }) then
    actions.step_file(ctx, steps, steps < 0)
  end
end

---Marks the file as seen and goes on to the next, or takes the mark off.
---@param ctx dtui.Context
function actions.mark_seen(ctx)
  local file = view.is_listing(ctx) and ctx.selection.file or files.current(ctx)
  if file and files.toggle_seen(ctx, file) then
    actions.step_file(ctx, 1)
  end
end

---Puts back the cursor's hunk, or with `whole` its file.
---@param ctx dtui.Context
---@param whole boolean
---@return nil, string?
function actions.reject(ctx, whole)
  local file, cursor = files.current(ctx)
  if not file then
    return
  end
  -- Taking the only hunk from a new or a deleted file must not leave an empty one.
  local has_hunks = file.kind == "text" and file.before and file.after and not view.is_listing(ctx)
  local hunk = not whole and has_hunks and cursor and cursor.hunk or {}
  local warning = ui.t "With no checkpoints, this can be taken back only until the tab closes."
  if
    ctx.checkpoints.unavailable
    and not ctx.confirm { title = ui.t("Reject in %s?", file.path), text = warning }
  then
    return
  end
  local _, problem = ctx.run("review.reject", { file = file, old = hunk.old, new = hunk.new })
  if problem then
    return nil, problem
  end
  ctx.refresh()
  local done = hunk.old and ui.t("Rejected a hunk of %s.", file.path) or ui.t("Rejected %s.", file.path)
  local key = ctx.keys["changes.undo_rejection"]
  ctx.notify(key and done .. " " .. ui.t("Press %s to undo.", key) or done)
end

---@param ctx dtui.Context
---@return nil, string?
function actions.undo_rejection(ctx)
  local _, problem = ctx.run "review.unreject"
  ctx.refresh "changes"
  return nil, problem
end

---Opens the editor at the cursor's line, or for a removed line where it was.
---@param ctx dtui.Context
---@return nil, string?
function actions.edit(ctx)
  local file, cursor = files.current(ctx)
  local line = cursor and (cursor.side == "old" and cursor.hunk and cursor.hunk.new.first or cursor.first)
  local path = files.absolute(file or ctx.selection.file)
  local _, problem = ctx.run("editor.open", { path = path, line = line, wait = true })
  ctx.refresh()
  return nil, problem
end

---Goes to a tool call that edited the file.
---@param ctx dtui.Context
---@return any, string?
function actions.reveal(ctx)
  local wanted, edits = format.file(files.absolute(ctx.selection.file), ctx).link, {}
  for _, edit in ipairs(ctx.selection.edits) do
    if format.file(edit.path, ctx).link == wanted and (edits[1] or {}).call ~= edit.call then
      local label = ui.t("Edit %s", #edits + 1)
      table.insert(edits, 1, { label = label, detail = format.ago(edit.time, ctx.now), call = edit.call })
    end
  end
  if #edits == 0 then
    return nil, ui.t "No tool call reports an edit of this file. A command or a subagent may have changed it."
  end
  local choice = #edits == 1 and edits[1] or ctx.pick { title = ui.t "Go to which edit?", items = edits }
  if choice then
    ctx.close()
    return ctx.run("transcript.reveal", { call = choice.call })
  end
end

---Adds the file to those for the next commit, or takes it off.
---@param ctx dtui.Context
function actions.choose(ctx)
  local chosen, path = ctx.state["changes.chosen"] or {}, files.absolute(ctx.selection.file)
  chosen[path] = not chosen[path] or nil
  ctx.state["changes.chosen"] = next(chosen) and chosen or nil
end

---Asks which files to commit. A hidden one may be a secret, so it goes in only if it was chosen itself.
---@param ctx dtui.Context
---@return dtui.ChangedFile[]?
local function pick_files(ctx)
  local seen = files.seen(ctx)
  local visible = kit.filter(ctx.selection.all, function(file)
    return file.kind ~= "hidden"
  end)
  local groups = {
    { ui.t "All files", visible },
    {
      ui.t "The files that you have seen",
      kit.filter(visible, function(file)
        return files.is_seen(seen, file)
      end),
    },
    { ctx.selection.file.path, { ctx.selection.file } },
  }
  local items = kit.map(groups, function(group, index)
    local detail = format.plural(#group[2], "%s file", "%s files")
    return #group[2] > 0 and { label = group[1], detail = detail, index = index } or nil
  end)
  local choice = ctx.pick { title = ui.t "Commit which files?", items = items }
  return choice and groups[choice.index][2]
end

---Commits the chosen files, or asks which.
---@param ctx dtui.Context
---@return nil, string?
function actions.commit(ctx)
  local marks, root, paths = ctx.state["changes.chosen"] or {}, ctx.selection.file.root, {}
  local chosen = kit.filter(ctx.selection.all, function(file)
    return marks[files.absolute(file)]
  end)
  for _, file in ipairs(#chosen > 0 and chosen or pick_files(ctx) or {}) do
    paths[#paths + 1] = file.path
    paths[#paths + 1] = file.from
  end
  if #paths == 0 then
    return
  end
  local committed, problem = ctx.run("git.commit", { root = root, paths = paths })
  if committed then
    ctx.state["changes.chosen"] = nil
    ctx.refresh()
  end
  return nil, problem
end

return actions
