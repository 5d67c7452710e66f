-- Reads an INI file into a list of sections, each a list of settings.

local switches = { on = true, yes = true, off = false, no = false }

---@alias Named { name: string, value: any }

---@param text string
---@return string
local function trim(text)
  return text:match("^%s*(.-)%s*$")
end

---@param items Named[]
---@param name string
---@return Named?
local function find(items, name)
  for _, item in ipairs(items) do
    if item.name == name then
      return item
    end
  end
end

---@param section Named[]
---@param text string
---@return any value, string? problem
local function read_value(section, text)
  local first = text:sub(1, 1)
  if first == '"' then
    if #text < 2 or text:sub(-1) ~= '"' then
      return nil, "unfinished quote"
    end
    return text:sub(2, -2)
  elseif first == "$" then
    local other = find(section, text:sub(2))
    if not other then
      return nil, "unknown reference"
    end
    return other.value
  elseif switches[text] ~= nil then
    return switches[text]
  elseif text:match("^%d+$") then
    return tonumber(text, 10)
  end
  return text
end

---@param sections Named[]
---@param line string
---@return string? problem
local function read_heading(sections, line)
  if line:sub(-1) ~= "]" then
    return "unfinished heading"
  end
  local name = line:sub(2, -2)
  if not name:match("^%w+$") then
    return "bad section name"
  elseif find(sections, name) then
    return "repeated section"
  end
  sections[#sections + 1] = { name = name, value = {} }
end

---@param section Named[]
---@param line string
---@return string? problem
local function read_setting(section, line)
  local equals = line:find("=", 1, true)
  if not equals then
    return "expected an equals sign"
  end
  local name = trim(line:sub(1, equals - 1))
  if not name:match("^%a%w*$") then
    return "bad key"
  elseif find(section, name) then
    return "repeated key"
  end
  local value, problem = read_value(section, trim(line:sub(equals + 1)))
  section[#section + 1] = { name = name, value = value }
  return problem
end

---@param text string
---@return Named[]? sections, string? problem
return function(text)
  local sections = { { name = "", value = {} } }
  for raw in text:gmatch("[^\n]+") do
    local line = trim(raw)
    local first, problem = line:sub(1, 1), nil
    if first == "[" then
      problem = read_heading(sections, line)
    elseif first ~= "" and first ~= ";" and first ~= "#" then
      problem = read_setting(sections[#sections].value, line)
    end
    if problem then
      return nil, problem
    end
  end
  return sections
end
