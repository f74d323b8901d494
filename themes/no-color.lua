---@type dtui.Theme
return {
  extends = "default",
  description = "Bold, dim and reverse only",
  color = false,
}
