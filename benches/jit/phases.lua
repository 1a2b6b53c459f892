-- Each phase uses other parts of the interpreter. The argument scales them all.
local scale = tonumber((...))

local function calls()
  local function fib(n)
    if n < 2 then return n end
    return fib(n - 1) + fib(n - 2)
  end
  return fib(23)
end

local function trees()
  local function tree(depth)
    if depth == 0 then return {} end
    return { tree(depth - 1), tree(depth - 1) }
  end
  local function size(node)
    return node[1] and 1 + size(node[1]) + size(node[2]) or 1
  end
  return size(tree(12))
end

local function words()
  local parts, counts, seed = {}, {}, 7
  for i = 1, 3000 do
    seed = (seed * 1103515245 + 12345) & 0x7fffffff
    parts[i] = string.format("w%x", seed >> 21)
  end
  for word in table.concat(parts, " "):gmatch("%w+") do
    counts[word] = (counts[word] or 0) + 1
  end
  table.sort(parts)
  return counts[parts[1]] .. parts[#parts]
end

local function sieve()
  local composite, primes = {}, 0
  for i = 1, 60000 do composite[i] = false end
  for i = 2, #composite do
    if not composite[i] then
      primes = primes + 1
      for j = i * i, #composite, i do composite[j] = true end
    end
  end
  return primes
end

local function springs()
  local Body = {}
  Body.__index = Body
  function Body:step(dt)
    self.v = self.v - self.x * dt
    self.x = self.x + self.v * dt
  end
  local body = setmetatable({ x = 1.0, v = 0.0 }, Body)
  for _ = 1, 40000 do body:step(0.01) end
  return string.format("%a", body.x)
end

for _, phase in ipairs({ calls, trees, words, sieve, springs }) do
  local result
  for _ = 1, scale do result = phase() end
  print(result)
end
