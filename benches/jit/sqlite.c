/* Runs a file of SQL on a database in memory. ?1 is the second argument. */
#include "sqlite3.h"
#include "workload.h"

int main(int count, char **arguments) {
  static char script[1 << 16];
  FILE *file = fopen(arguments[1], "r");
  REQUIRE(file && fread(script, 1, sizeof script - 1, file) > 0);
  sqlite3 *database;
  REQUIRE(sqlite3_open(":memory:", &database) == SQLITE_OK);
  for (const char *rest = script; *rest;) {
    sqlite3_stmt *query;
    REQUIRE(sqlite3_prepare_v2(database, rest, -1, &query, &rest) == SQLITE_OK);
    if (query && count > 2)
      sqlite3_bind_int(query, 1, atoi(arguments[2]));
    while (sqlite3_step(query) == SQLITE_ROW)
      for (int i = 0; i < sqlite3_column_count(query); i++) {
        const unsigned char *text = sqlite3_column_text(query, i);
        hash_bytes(text, sqlite3_column_bytes(query, i));
      }
    REQUIRE(sqlite3_finalize(query) == SQLITE_OK);
  }
  sqlite3_close(database);
  return print_hash();
}
