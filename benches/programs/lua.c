/* Runs a script that calls, allocates, sorts, matches patterns and does
 * arithmetic. */
#include "lauxlib.h"
#include "lualib.h"
#include "workload.h"

static const char script[] =
    "local function fib(n) if n < 2 then return n end return fib(n - 1) + "
    "fib(n - 2) end\n"
    "print(fib(20))\n"
    "local function tree(d) if d == 0 then return {} end return {tree(d - 1), "
    "tree(d - 1)} end\n"
    "local function size(t) return t[1] and 1 + size(t[1]) + size(t[2]) or 1 "
    "end\n"
    "for _ = 1, 4 do print(size(tree(9))) end\n"
    "local counts, words = {}, {}\n"
    "for word in text:gmatch('%a+') do\n"
    "  if not counts[word] then words[#words + 1] = word end\n"
    "  counts[word] = (counts[word] or 0) + 1\n"
    "end\n"
    "table.sort(words, function(a, b)\n"
    "  if counts[a] ~= counts[b] then return counts[a] > counts[b] end\n"
    "  return a < b\n"
    "end)\n"
    "print(table.concat(words, ' ', 1, 12), #text:gsub('e+', string.upper))\n"
    "local composite, primes = {}, 0\n"
    "for i = 1, 20000 do composite[i] = false end\n"
    "for i = 2, 20000 do\n"
    "  if not composite[i] then\n"
    "    primes = primes + 1\n"
    "    for j = i * i, 20000, i do composite[j] = true end\n"
    "  end\n"
    "end\n"
    "local Body = {}\n"
    "Body.__index = Body\n"
    "function Body:step(dt) self.v = self.v - self.x * dt; self.x = self.x + "
    "self.v * dt end\n"
    "local body = setmetatable({x = 1.0, v = 0.0}, Body)\n"
    "for _ = 1, 10000 do body:step(0.01) end\n"
    "print(primes, string.format('%a', body.x))\n";

int main(void) {
  static char text[32 << 10];
  make_text(text, sizeof text);
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  lua_pushlstring(lua, text, sizeof text);
  lua_setglobal(lua, "text");
  REQUIRE(luaL_dostring(lua, script) == LUA_OK);
  lua_close(lua);
  return 0;
}
