-- The keys of Emacs and readline. What they take from the default keymap moves behind Ctrl-X.

---@type dtui.Keymap
return {
  extends = "default",

  global = {
    ["ctrl-p"] = false,
    ["ctrl-b"] = false,
    ["ctrl-y"] = false,
    ["ctrl-u"] = false,
    ["alt-n"] = false,
    ["alt-p"] = false,
    ["ctrl-g"] = "turn.interrupt",
    ["alt-x"] = "palette.open",
    ["ctrl-x ctrl-c"] = "app.quit",
    ["ctrl-x ctrl-b"] = "jobs.toggle",
    ["ctrl-x ctrl-y"] = "activity.toggle",
    ["ctrl-x ctrl-g"] = "subagents.toggle",
    ["ctrl-x ctrl-u"] = "projections.toggle",
    ["ctrl-x ctrl-n"] = "tab.next",
    ["ctrl-x ctrl-p"] = "tab.previous",
  },

  transcript = {
    ["ctrl-f"] = false,
    ["ctrl-t"] = false,
    ["ctrl-x ctrl-f"] = "search.open",
    ["ctrl-x ctrl-t"] = "transcript.fold",
    ["alt-v"] = "scroll.page_up",
    ["ctrl-v"] = "scroll.page_down",
  },

  search = {
    ["ctrl-r"] = "search.older",
    ["ctrl-s"] = "search.newer",
    ["ctrl-g"] = "search.close",
  },

  composer = {
    ["ctrl-p"] = "composer.up",
    ["ctrl-n"] = "composer.down",
    ["alt-p"] = "composer.older",
    ["alt-n"] = "composer.newer",
    ["ctrl-u"] = false,
    ["ctrl-v"] = false,
    ["ctrl-x ctrl-v"] = "attachment.paste",
  },

  completion = {
    ["ctrl-p"] = "completion.previous",
    ["ctrl-n"] = "completion.next",
    ["ctrl-g"] = "completion.close",
  },

  editor = {
    ["ctrl-b"] = "edit.left",
    ["ctrl-f"] = "edit.right",
    ["ctrl-t"] = "edit.transpose",
    ["ctrl-space"] = "edit.mark",
    ["ctrl-g"] = "edit.deselect",
    ["ctrl-y"] = "edit.yank",
    ["alt-x"] = false,
    ["alt-y"] = false,
    ["ctrl-x h"] = "edit.select_all",
    ["ctrl-x u"] = "edit.undo",
    ["alt-_"] = "edit.redo",
  },

  panel = {
    ["ctrl-p"] = "panel.previous",
    ["ctrl-n"] = "panel.next",
    ["alt-v"] = "panel.page_up",
    ["ctrl-v"] = "panel.page_down",
    ["ctrl-g"] = "panel.close",
  },

  ["panels.palette"] = { ["ctrl-p"] = "panel.previous" },

  question = {
    ["ctrl-p"] = "question.previous",
    ["ctrl-n"] = "question.next",
    ["ctrl-g"] = "question.dismiss",
  },
}
