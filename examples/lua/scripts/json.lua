-- Parses one JSON value. Numbers are integers, and null is the string "null".

local escapes = { ['"'] = '"', ["\\"] = "\\", ["/"] = "/", n = "\n", r = "\r", t = "\t" }
local words = { t = { "true", true }, f = { "false", false }, n = { "null", "null" } }

---Gives the value at `at` and the place after it, or nil and what is wrong.
---@alias Parser fun(text: string, at: integer): any, any
---@type Parser
local parse_value

---@param text string
---@param at integer
---@return string, integer
local function peek(text, at)
  local found = text:find("[^ \t\r\n]", at) or #text + 1
  return text:sub(found, found), found
end

---@type Parser
local function parse_string(text, at)
  local parts = {}
  at = at + 1
  while at <= #text do
    local char = text:sub(at, at)
    if char == '"' then
      return table.concat(parts), at + 1
    elseif char:byte() < 32 then
      return nil, "control character in a string"
    elseif char ~= "\\" then
      parts[#parts + 1], at = char, at + 1
    elseif text:sub(at + 1, at + 1) == "u" then
      local digits = text:match("^%x%x%x%x", at + 2)
      if not digits then
        return nil, "bad unicode escape"
      end
      parts[#parts + 1], at = utf8.char(tonumber(digits, 16)), at + 6
    else
      local escaped = escapes[text:sub(at + 1, at + 1)]
      if not escaped then
        return nil, "unknown escape"
      end
      parts[#parts + 1], at = escaped, at + 2
    end
  end
  return nil, "unfinished string"
end

---@type Parser
local function parse_number(text, at)
  local sign, digits = text:match("^(-?)(%d+)", at)
  if not digits then
    return nil, "unexpected character"
  elseif #digits > 1 and digits:sub(1, 1) == "0" then
    return nil, "leading zero"
  end
  local number = tonumber(digits, 10)
  return sign == "-" and -number or number, at + #sign + #digits
end

---@type Parser
local function parse_member(text, at)
  local char, start = peek(text, at)
  if char ~= '"' then
    return nil, "expected a key"
  end
  local key, after = parse_string(text, start)
  if not key then
    return nil, after
  end
  char, after = peek(text, after)
  if char ~= ":" then
    return nil, "expected a colon"
  end
  local value, rest = parse_value(text, after + 1)
  return value ~= nil and { key, value } or nil, rest
end

---@param text string
---@param at integer
---@param close string
---@param parse_item Parser
---@return any, any
local function parse_list(text, at, close, parse_item)
  local items = {}
  local char, place = peek(text, at + 1)
  while char ~= close do
    if #items > 0 and char ~= "," then
      return nil, "expected a comma"
    end
    local item, after = parse_item(text, #items > 0 and place + 1 or place)
    if item == nil then
      return nil, after
    end
    items[#items + 1] = item
    char, place = peek(text, after)
  end
  return items, place + 1
end

parse_value = function(text, at)
  local char, start = peek(text, at)
  if char == "" then
    return nil, "unexpected end"
  elseif char == '"' then
    return parse_string(text, start)
  elseif char == "[" then
    return parse_list(text, start, "]", parse_value)
  elseif char == "{" then
    return parse_list(text, start, "}", parse_member)
  end
  local word = words[char]
  if not word then
    return parse_number(text, start)
  elseif text:sub(start, start + #word[1] - 1) ~= word[1] then
    return nil, "unknown word"
  end
  return word[2], start + #word[1]
end

---@param text string
---@return any value, string? problem
return function(text)
  local value, after = parse_value(text, 1)
  if value == nil then
    return nil, after
  elseif peek(text, after) ~= "" then
    return nil, "text after the value"
  end
  return value
end
