// Lesson 2: a pulse of sound passes two receivers, and its speed is measured from their records.
// Shows coefficients, sources and receivers.

#include <cmath>
#include <iostream>
#include <numbers>
#include <vector>

#include <outboard/pde.hpp>

namespace pde = outboard::pde;

namespace {

/// A pulse that peaks at time 1 / frequency.
float ricker(double time, double frequency) {
  const double phase = std::pow(std::numbers::pi * (frequency * time - 1), 2);
  return static_cast<float>((1 - 2 * phase) * std::exp(-phase));
}

int loudest_step(const outboard::View<float>& records, int receiver) {
  int loudest = 0;
  for (int step = 0; step < records.shape()[0]; ++step) {
    if (records(step, receiver) > records(loudest, receiver)) loudest = step;
  }
  return loudest;
}

}  // namespace

int main() {
  // In metres and seconds.
  constexpr float speed = 1500;
  constexpr double dt = 0.001;
  constexpr int nt = 700;
  const pde::Grid grid({.shape = {201, 201}, .extent = {2000, 2000}});

  // A coefficient may differ from node to node: `data()` is a view of its values.
  const pde::Function m("m", grid);
  m.data().fill(1 / (speed * speed));
  const pde::TimeFunction u("u", grid, {.time_order = 2, .space_order = 8});

  // Points need not lie on nodes. Their values are indexed by step and then by point.
  const pde::SparseTimeFunction source("source", grid, {.nt = nt, .coordinates = {{803, 1004}}});
  const pde::SparseTimeFunction receivers("receivers", grid,
                                          {.nt = nt, .coordinates = {{1103, 1004}, {1553, 1004}}});
  for (int step = 0; step < nt; ++step) source.data()(step, 0) = ricker(step * dt, 10);

  // `inject` and `interpolate` return lists of equations, which `+` joins.
  const pde::Expr step_size = grid.time_dim().spacing();
  const pde::Eq advance(u.forward(), pde::solve(m * u.dt2() - u.laplace(), u.forward()));
  const pde::Operator op(std::vector{advance} +
                         source.inject(u.forward(), source * step_size * step_size / m) +
                         receivers.interpolate(u));

  // Without these bounds the steps would be 1 to nt - 2.
  op.apply({.time_m = 0, .time_M = nt - 1, .dt = dt});

  const int delay = loudest_step(receivers.data(), 1) - loudest_step(receivers.data(), 0);
  const double measured = 450 / (delay * dt);
  std::cout << "The pulse travelled at " << measured << " m/s.\n";
  return std::abs(measured / speed - 1) < 0.01 ? 0 : 1;
}
