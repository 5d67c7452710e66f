-- Reads comma-separated values whose first row names the columns.

---Gives the field at `at` and the place after it, or nil and what is wrong.
---@param text string
---@param at integer
---@return any, any
local function read_field(text, at)
  if text:sub(at, at) ~= '"' then
    local after = text:find('[,"\r\n]', at) or #text + 1
    if text:sub(after, after) == '"' then
      return nil, "quote inside a plain field"
    end
    local field = text:sub(at, after - 1)
    return field:match("^%d+$") and tonumber(field, 10) or field, after
  end
  local field = ""
  while true do
    local close = text:find('"', at + 1, true)
    if not close then
      return nil, "unfinished quote"
    end
    field, at = field .. text:sub(at + 1, close - 1), close + 1
    if text:sub(at, at) ~= '"' then
      return field, at
    end
    field = field .. '"'
  end
end

---@param text string
---@param at integer
---@return any, any
local function read_row(text, at)
  local row = {}
  while true do
    local field, after = read_field(text, at)
    if not field then
      return nil, after
    end
    row[#row + 1] = field
    local char = text:sub(after, after)
    if char == "" or char == "\n" then
      return row, after + 1
    elseif text:sub(after, after + 1) == "\r\n" then
      return row, after + 2
    elseif char ~= "," then
      return nil, "expected a comma or the end of the line"
    end
    at = after + 1
  end
end

---@param header (string|integer)[]
---@return string? problem
local function check_header(header)
  for column, name in ipairs(header) do
    if name == "" or type(name) ~= "string" then
      return "a column has no name"
    end
    for earlier = 1, column - 1 do
      if header[earlier] == name then
        return "two columns have one name"
      end
    end
  end
end

---@param text string
---@return table? rows, string? problem
return function(text)
  local rows, at = {}, 1
  if text:sub(1, 3) == "\u{feff}" then
    at = 4
  end
  while at <= #text do
    local row, after = read_row(text, at)
    if not row then
      return nil, after
    end
    local problem = #rows == 0 and check_header(row)
    if problem then
      return nil, problem
    elseif #rows > 0 and #row < #rows[1] then
      return nil, "too few fields"
    elseif #rows > 0 and #row > #rows[1] then
      return nil, "too many fields"
    end
    rows[#rows + 1], at = row, after
  end
  if #rows == 0 then
    return nil, "no header"
  end
  return rows
end
