-- Your dtui config. Save it, and a running dtui changes at once.
--   dtui config check          finds mistakes
--   dtui config explain KEY    says what a key is set to, and by which file
--   dtui config eject          lists the stock modules that you can copy here and change

---@type dtui.Document
return {
  -- theme = "ember",
  -- keymap = "vim",
  keys = {
    global = {
      -- ["alt-l"] = "log.toggle",
    },
  },
  status = {
    -- tokens = false,
  },
}
