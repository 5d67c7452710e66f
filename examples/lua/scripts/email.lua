-- Checks an e-mail address. It has a bug: a domain with no dot raises an error.

---@param address string
---@return boolean
return function(address)
  local user, domain = address:match("^([%w.]+)@([%w.]+)$")
  if not user or user:sub(1, 1) == "." then
    return false
  end
  local dot = domain:find(".", 1, true)
  return dot > 1 and dot < #domain
end
