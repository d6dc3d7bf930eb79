// Calls, sorting, strings, regular expressions, JSON, exceptions and garbage, `scale` times over.
var seed = 1;
function random() { return (seed = (seed * 16807) % 2147483647); }
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
function tree(depth) { return depth ? { left: tree(depth - 1), right: tree(depth - 1) } : { id: random() % 99 }; }
function primes(limit) {
  var composite = [], found = 0;
  for (var i = 2; i < limit; i++) {
    if (composite[i]) continue;
    found++;
    for (var j = i * i; j < limit; j += i) composite[j] = true;
  }
  return found;
}

for (var round = 0; round < Number(scale); round++) {
  var numbers = [], caught = 0;
  for (var i = 0; i < 2000; i++) numbers.push(random() % 10000);
  numbers.sort(function (a, b) { return a - b; });
  var text = numbers.map(function (n) { return "w" + n.toString(16); }).join(" ");
  var shouted = text.replace(/w([a-f]\w*)/g, function (all, rest) { return rest.toUpperCase(); });
  var copy = JSON.parse(JSON.stringify(tree(8)));
  for (i = 0; i < 300; i++) {
    try { if (i % 3) throw new Error("e" + i); } catch (error) { caught += error.message.length; }
  }
  print([fib(19), primes(10000), shouted.length, Object.keys(copy), caught, eval("6*" + round)].join());
}
