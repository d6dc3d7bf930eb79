// Loops as C++ writes them: iterators, lambdas, virtual calls, checked access and exceptions.
#include <algorithm>
#include <complex>
#include <cstdio>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual int area(int scale) const = 0;
};
struct Square : Shape {
  int area(int scale) const override { return scale * scale; }
};
struct Line : Shape {
  int area(int) const override { return 0; }
};

__attribute__((noinline)) int checked(int value) {
  if (value == 4242)
    throw std::runtime_error("found");
  return value & 15;
}

// What this leaves unset, padding included, is copied about all the same.
__attribute__((noinline)) std::optional<std::pair<int, char>> perhaps(int value) {
  if (value % 3)
    return std::pair<int, char>(value, 'x');
  return std::nullopt;
}

__attribute__((noinline)) int areas(const std::vector<Shape *> &shapes) {
  int total = 0;
  for (int i = 0; i < 700; i++)
    total += shapes[i % 3 == 0]->area(i);
  return total;
}

int main(int argc, char **) {
  std::vector<int> numbers(600 + argc);
  std::iota(numbers.begin(), numbers.end(), -300);
  std::transform(numbers.begin(), numbers.end(), numbers.begin(),
                 [&](int n) { return std::clamp(n * n % 701, 10 * argc, 600); });
  std::complex<float> z(0.1f, argc), turn(0.6f, 0.8f);
  for (std::size_t i = 0; i < numbers.size(); i++)
    z = z * turn + float(numbers.at(i));
  std::vector<std::optional<std::pair<int, char>>> found(600);
  for (int i = 0; i < 600; i++)
    found[i] = perhaps(numbers[i]);
  int total = found[argc].has_value();
  for (int round = 0; round < 2; round++) {
    try {
      for (int n : numbers)
        total += checked(n + 4232 * !round);
    } catch (const std::exception &) {
      total++;
    }
  }
  Square square;
  Line line;
  std::printf("%d %g %d\n", total, z.real(), areas({&square, &line}));
}
