/* Runs a Lua file, which gets the other arguments. */
#include "lauxlib.h"
#include "lualib.h"

int main(int count, char **arguments) {
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  int status = luaL_loadfile(lua, arguments[1]);
  for (int i = 2; i < count && status == LUA_OK; i++)
    lua_pushstring(lua, arguments[i]);
  if (status != LUA_OK || lua_pcall(lua, count - 2, 0, 0) != LUA_OK) {
    fprintf(stderr, "%s\n", lua_tostring(lua, -1));
    return 1;
  }
  lua_close(lua);
  return 0;
}
