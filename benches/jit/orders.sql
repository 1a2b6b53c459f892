-- Fills, indexes, joins, groups, sorts and updates ?1 orders.
CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, region INT);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INT, amount INT, note TEXT);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?1 / 8)
INSERT INTO customers SELECT n, printf('%x', n * 2654435761 % 1000003), n % 17 FROM numbers;
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?1)
INSERT INTO orders
SELECT n, 1 + n * 7919 % (?1 / 8), n * 104729 % 100000, hex(n * 2654435761 % 4294967291)
FROM numbers;
CREATE INDEX by_customer ON orders(customer, amount);
SELECT name, count(*), sum(amount) FROM customers JOIN orders ON customer = customers.id
GROUP BY name ORDER BY 3 DESC, 1 LIMIT 50;
SELECT count(*) FROM orders WHERE note LIKE '%33%39%';
SELECT id, note FROM orders ORDER BY note, id LIMIT 100 OFFSET 1000;
UPDATE orders SET amount = amount + 7 WHERE id % 3 = 0;
SELECT region, max(amount), count(DISTINCT customer) FROM orders
JOIN customers ON customer = customers.id GROUP BY region;
DELETE FROM orders WHERE amount % 5 = 0;
SELECT max(total) FROM (SELECT sum(amount) OVER (ORDER BY id ROWS 9 PRECEDING) AS total FROM orders);
PRAGMA integrity_check;
