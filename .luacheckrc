std = "lua54"
-- StyLua wraps code, and annotations cannot be wrapped.
max_line_length = false
-- Type declarations have parameters and no bodies.
files["runtime/dtui/types.lua"] = { unused = false }
