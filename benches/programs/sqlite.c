/* Fills an in-memory database, then indexes, joins, groups, sorts and updates
 * it. */
#include "sqlite3.h"
#include "workload.h"

enum { CUSTOMERS = 400, ORDERS = 2500, NOTE = 40 };

static const char *const queries[] = {
    "CREATE INDEX by_customer ON orders(customer, amount)",
    "SELECT name, count(*), sum(amount) FROM customers JOIN orders ON customer "
    "= customers.id"
    " GROUP BY name ORDER BY 3 DESC, 1 LIMIT 50",
    "SELECT count(*) FROM orders WHERE note LIKE '%ee%t%'",
    "SELECT id, note FROM orders ORDER BY note, id LIMIT 100 OFFSET 1000",
    "UPDATE orders SET amount = amount + 7 WHERE id % 3 = 0",
    "SELECT region, max(amount), count(DISTINCT customer) FROM orders"
    " JOIN customers ON customer = customers.id GROUP BY region",
    "DELETE FROM orders WHERE amount % 5 = 0",
    "SELECT id, sum(amount) OVER (ORDER BY id ROWS 9 PRECEDING) FROM orders "
    "WHERE id < 500",
    "PRAGMA integrity_check",
};

static sqlite3 *database;

static int hash_row(void *context, int columns, char **values, char **names) {
  for (int i = 0; i < columns; i++)
    hash_bytes(values[i], strlen(values[i]));
  return 0;
}

static void execute(const char *sql) {
  REQUIRE(sqlite3_exec(database, sql, hash_row, NULL, NULL) == SQLITE_OK);
}

int main(void) {
  static char text[ORDERS * NOTE];
  make_text(text, sizeof text);
  REQUIRE(sqlite3_open(":memory:", &database) == SQLITE_OK);
  execute(
      "CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, region INT);"
      "CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INT, amount INT, "
      "note TEXT); BEGIN");
  for (int i = 0; i < CUSTOMERS; i++) {
    char *sql = sqlite3_mprintf("INSERT INTO customers VALUES(%d, %.12Q, %d)",
                                i, text + 12 * i, i % 17);
    execute(sql);
    sqlite3_free(sql);
  }

  sqlite3_stmt *insert;
  sqlite3_prepare_v2(database, "INSERT INTO orders VALUES(NULL, ?, ?, ?)", -1,
                     &insert, NULL);
  for (int i = 0; i < ORDERS; i++) {
    sqlite3_bind_int(insert, 1, next_random() % CUSTOMERS);
    sqlite3_bind_int(insert, 2, next_random() % 100000);
    sqlite3_bind_text(insert, 3, text + NOTE * i, NOTE, SQLITE_STATIC);
    REQUIRE(sqlite3_step(insert) == SQLITE_DONE);
    sqlite3_reset(insert);
  }
  sqlite3_finalize(insert);
  execute("COMMIT");

  for (size_t i = 0; i < sizeof queries / sizeof *queries; i++)
    execute(queries[i]);
  sqlite3_close(database);
  return print_hash();
}
