-- Bold, dim and reverse only.

---@type dtui.Theme
return {
  extends = "default",
  color = false,
}
