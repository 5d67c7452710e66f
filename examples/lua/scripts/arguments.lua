-- Splits a command line into words, and parses those as options and operands.

---@alias Option { name: string, takes: "number"|"text"|nil }

---@type table<string, Option>
local long = {
  all = { name = "all" },
  loud = { name = "loud" },
  jobs = { name = "jobs", takes = "number" },
  out = { name = "out", takes = "text" },
}
local short = { a = long.all, l = long.loud, j = long.jobs, o = long.out }

---@param line string
---@return string[]? words
local function split(line)
  local words, word, quoted = {}, nil, false
  for char in line:gmatch(".") do
    if char == "'" then
      word, quoted = word or "", not quoted
    elseif quoted or char ~= " " then
      word = (word or "") .. char
    elseif word then
      words[#words + 1], word = word, nil
    end
  end
  words[#words + 1] = word
  return not quoted and words or nil
end

---@param parsed table
---@param option Option?
---@param value string?
---@return string? problem
local function apply(parsed, option, value)
  if not option then
    return "unknown option"
  elseif parsed[option.name] then
    return "repeated option"
  elseif not option.takes then
    parsed[option.name] = true
    return value and "unexpected value"
  elseif not value or value == "" then
    return "missing value"
  elseif option.takes == "text" then
    parsed[option.name] = value
    return nil
  end
  local number = value:match("^%d+$") and tonumber(value, 10)
  if not number then
    return "not a number"
  elseif number < 1 or number > 64 then
    return "number out of range"
  end
  parsed[option.name] = number
end

---@param parsed table
---@param word string
---@param rest string[]
---@return string? problem
local function apply_long(parsed, word, rest)
  local name, value = word:match("^%-%-([^=]*)=(.*)$")
  local option = long[name or word:sub(3)]
  if option and option.takes and not value then
    value = table.remove(rest, 1)
  end
  return apply(parsed, option, value)
end

---@param parsed table
---@param word string
---@param rest string[]
---@return string? problem
local function apply_short(parsed, word, rest)
  for at = 2, #word do
    local option = short[word:sub(at, at)]
    if option and option.takes then
      return apply(parsed, option, at < #word and word:sub(at + 1) or table.remove(rest, 1))
    end
    local problem = apply(parsed, option)
    if problem then
      return problem
    end
  end
end

---@param line string
---@return table? parsed, string? problem
return function(line)
  local words = split(line)
  if not words then
    return nil, "unfinished quote"
  end
  local parsed, only_operands = {}, false
  while #words > 0 do
    local word, problem = table.remove(words, 1), nil
    if only_operands or #word < 2 or word:sub(1, 1) ~= "-" then
      parsed[#parsed + 1] = word
    elseif word == "--" then
      only_operands = true
    elseif word:sub(2, 2) == "-" then
      problem = apply_long(parsed, word, words)
    else
      problem = apply_short(parsed, word, words)
    end
    if problem then
      return nil, problem
    end
  end
  return parsed
end
