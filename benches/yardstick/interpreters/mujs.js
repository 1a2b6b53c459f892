// Parses lines of a log into objects, summarises them and finds the cheapest routes in a grid.
var seed = 1;
function random(limit) {
  seed = (seed * 75 + 74) % 65537;
  return seed % limit;
}

function Sensor() { this.count = this.sum = 0; }
Sensor.prototype.add = function (value) { this.count++; this.sum += value; };

var names = ["flow", "level", "pressure", "speed", "voltage"], sensors = {};
for (var i = 0; i < 120; i++) {
  var line = "sensor=" + names[random(names.length)] + " value=" + random(1000);
  var match = /sensor=(\w+) value=(\d+)/.exec(line);
  (sensors[match[1]] = sensors[match[1]] || new Sensor()).add(Number(match[2]));
}
print(JSON.stringify(sensors));

function cheapest(size) {
  var costs = [0];
  for (var row = 0; row < size; row++)
    for (var column = 0; column < size; column++) {
      var above = row ? costs[column] : Infinity, left = column ? costs[column - 1] : Infinity;
      costs[column] = (row || column ? Math.min(above, left) : 0) + random(10);
    }
  return costs[size - 1];
}
print([18, 8, 14].map(cheapest).sort(function (a, b) { return a - b; }).join(" "));
