// Lesson: arrays that mean what NumPy's do. Shows views, broadcasting and reductions, which are put
// off and fused, and then a whole solver compiled by `jit`.

#include <cmath>
#include <iostream>
#include <numbers>
#include <tuple>

#include <outboard/array.hpp>

namespace ob = outboard;
using ob::Array;
using ob::Slice;

int main() {
  // A column times a row is a matrix. Nothing is computed until a value is asked for.
  constexpr int n = 33;
  const Array wave = sin(std::numbers::pi * ob::linspace(0, 1, n));
  const Array exact = wave[{Slice(), ob::newaxis}] * wave;
  std::cout << "The mean of the solution is " << mean(exact).item<double>() << ".\n";

  // Jacobi's method for -Δu = f. The lambda runs to record what it does, and that is compiled.
  const auto solve = ob::jit([](const Array& f, const Array& tolerance) {
    const Slice middle(1, -1);
    const Slice before({}, -2);
    const Slice after(2, {});
    const Array h = 1 / (f.size(0) - 1);  // as in Python, `/` is exact
    const Array u = zeros_like(f);
    Array change = 1.0;
    Array sweeps = 0;

    // This is a loop of the compiled program. A C++ loop would be unrolled into it.
    ob::repeat_while([&] { return change > tolerance; },
                     [&] {
                       const Array next =
                           (u[{before, middle}] + u[{after, middle}] + u[{middle, before}] +
                            u[{middle, after}] + h * h * f[{middle, middle}]) /
                           4;
                       change = max(abs(next - u[{middle, middle}]));
                       u[{middle, middle}] = next;
                       sweeps += 1;
                     });
    return std::tuple(u, sweeps);
  });

  const auto [u, sweeps] = solve(2 * std::numbers::pi * std::numbers::pi * exact, 1e-9);
  const double error = max(abs(u - exact)).item<double>();
  std::cout << "After " << sweeps.item<int>() << " sweeps the error is " << error << ".\n";
  return error < 1e-3 ? 0 : 1;
}
