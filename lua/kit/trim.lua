---`text` without the white space around it, or nil if that is all it has.
---@param text? string
---@return string?
return function(text)
  -- The usual single pattern takes quadratic time on a long run of spaces.
  local rest = (text or ""):match "%S.*"
  return rest and rest:match ".*%S"
end
