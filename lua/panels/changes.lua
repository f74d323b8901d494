-- Review: what changed on disk, whoever changed it. The parts are in `changes/`.
local actions = require "panels.changes.actions"
local comments = require "panels.changes.comments"
local files = require "panels.changes.files"
local kit = require "kit"
local scopes = require "panels.changes.scopes"
local ui = require "dtui.ui"
local view = require "panels.changes.view"

---What `changes.more` lists.
local MENU = {
  { "next_hunk", "Next hunk" },
  { "previous_hunk", "Previous hunk" },
  { "next_file", "Next file" },
  { "previous_file", "Previous file" },
  { "list_files", "List files" },
  { "find_file", "Find file" },
  { "next_scope", "Next scope" },
  { "mark_seen", "Mark seen" },
  { "select_lines", "Select lines" },
  { "comment", "Comment" },
  { "delete_comment", "Delete comment" },
  { "list_comments", "List comments" },
  { "send_comments", "Send comments" },
  { "reject_hunk", "Reject hunk" },
  { "reject_file", "Reject file" },
  { "undo_rejection", "Undo rejection" },
  { "edit", "Open in $EDITOR" },
  { "reveal", "Go to the tool call" },
  { "choose_for_commit", "Choose for commit" },
  { "commit", "Commit" },
}

---A command that needs a selected file. It is called with `ctx`, and then with `argument`.
---@param run function
---@param argument? any
---@return dtui.Command
local function on_file(run, argument)
  return {
    when = "selection",
    run = function(ctx)
      if ctx.selection and ctx.selection.file then
        local _, problem = run(ctx, argument)
        return nil, problem
      end
    end,
  }
end

---@param ctx dtui.Context
local function list_files(ctx)
  if view.is_wide(ctx) then
    ctx.run "panel.next_part"
  else
    ctx.state["changes.listing"] = not ctx.state["changes.listing"] or nil
  end
end

---@param ctx dtui.View
---@return boolean
local function is_in_list(ctx)
  if view.is_wide(ctx) then
    return ctx.cursor ~= nil and not ctx.cursor.focused
  end
  return view.is_listing(ctx)
end

---@type table<string, dtui.Command>
local commands = {
  diff = {
    title = "Review the last turn",
    slash = "diff",
    hint = "[turn|session|new|head]",
    run = function(ctx)
      return scopes.show(ctx, "panel.open", "turn")
    end,
  },
  toggle = {
    title = "Review the session's changes",
    slash = "changes",
    run = function(ctx)
      return scopes.show(ctx, "panel.toggle", "session")
    end,
  },
  next_scope = {
    run = function(ctx)
      local _, index = scopes.find(scopes.current(ctx))
      ctx.state["changes.scope"] = scopes.ALL[index % #scopes.ALL + 1].name
    end,
  },
  next_hunk = on_file(actions.step_hunk, 1),
  previous_hunk = on_file(actions.step_hunk, -1),
  next_file = on_file(actions.step_file, 1),
  previous_file = on_file(actions.step_file, -1),
  list_files = on_file(list_files),
  find_file = on_file(function(ctx)
    local paths = kit.map(ctx.selection.all, function(file)
      return file.path
    end)
    local path = ctx.pick { title = ui.t "Find file", items = paths }
    if path then
      ctx.run("panel.select", { name = "changes", key = path })
    end
  end),
  mark_seen = on_file(actions.mark_seen),
  select_lines = { run = { "panel.mark", name = "changes" } },
  comment = on_file(comments.add),
  delete_comment = on_file(comments.delete),
  list_comments = { run = comments.list },
  send_comments = { run = comments.send },
  reject_hunk = on_file(actions.reject, false),
  reject_file = on_file(actions.reject, true),
  undo_rejection = { run = actions.undo_rejection },
  edit = on_file(actions.edit),
  reveal = on_file(actions.reveal),
  choose_for_commit = on_file(actions.choose),
  commit = on_file(actions.commit),
  enter = on_file(function(ctx)
    if is_in_list(ctx) then
      return list_files(ctx)
    end
    return comments.add(ctx)
  end),
  back = {
    run = function(ctx)
      if view.is_listing(ctx) then
        list_files(ctx)
      elseif not ctx.run "panel.deselect" then
        ctx.close()
      end
    end,
  },
  more = {
    run = function(ctx)
      local items = kit.map(MENU, function(entry)
        local command = "changes." .. entry[1]
        return { label = ui.t(entry[2]), detail = ctx.keys[command], command = command }
      end)
      local choice = ctx.pick { title = ui.t "Review", items = items }
      if choice then
        return ctx.run(choice.command)
      end
    end,
  },
  finish = {
    run = function(ctx)
      local data = ctx.data.files
      ctx.state["changes.scope"] = nil
      ctx.state["changes.listing"] = nil
      ctx.state["changes.at_end"] = nil
      if not data.error and data.value and data.value.snapshot then
        return ctx.run("review.finish", { snapshot = data.value.snapshot })
      end
    end,
  },
}

---@type table<string, dtui.Binding>
local keys = {
  j = "panel.next",
  k = "panel.previous",
  home = "panel.first",
  ["end"] = "panel.last",
  n = "changes.next_hunk",
  p = "changes.previous_hunk",
  right = "changes.next_file",
  left = "changes.previous_file",
  f = "changes.list_files",
  ["/"] = "changes.find_file",
  w = "changes.next_scope",
  space = "changes.mark_seen",
  v = "changes.select_lines",
  c = "changes.comment",
  d = "changes.delete_comment",
  l = "changes.list_comments",
  s = "changes.send_comments",
  x = "changes.reject_hunk",
  X = "changes.reject_file",
  u = "changes.undo_rejection",
  e = "changes.edit",
  ["alt-o"] = "changes.edit",
  t = "changes.reveal",
  a = "changes.choose_for_commit",
  C = "changes.commit",
  enter = "changes.enter",
  esc = "changes.back",
  ["?"] = "changes.more",
  ["ctrl-r"] = "changes.refresh",
}

for index, scope in ipairs(scopes.ALL) do
  keys[tostring(index)] = "changes.show_" .. scope.name
  commands["show_" .. scope.name] = {
    run = function(ctx)
      ctx.state["changes.scope"] = scope.name
    end,
  }
end

---@type dtui.Panel
return {
  title = "Review",
  place = "full",
  size = 30,
  keys = keys,
  commands = commands,
  state = { edits = {} },
  fold = {
    ["tool.ended"] = function(state, call)
      for _, path in ipairs(call.status == "done" and call.paths or {}) do
        table.insert(state.edits, { path = path, call = call.id, time = call.time })
      end
    end,
  },
  load = { files = files.load, stamp = files.load_stamp, diff = files.load_diff, comments = comments.load },
  view = view.draw,
  on_close = "changes.finish",
}
