// Lesson 1: heat flows through a plate whose left edge is hot, whose right edge is cold, and whose
// other two edges are insulated. Shows fields, `solve`, subdomains and explicit indices.

#include <cmath>
#include <iostream>

#include <outboard/pde.hpp>

namespace pde = outboard::pde;
using pde::SubDomain;

int main() {
  constexpr int nx = 41;
  constexpr int ny = 21;
  const pde::Grid grid({.shape = {nx, ny}, .extent = {2, 1}});
  const pde::Dimension t = grid.time_dim();
  const pde::Dimension x = grid.dimensions()[0];

  // The temperature starts at zero. It keeps two time levels, which take turns.
  const pde::TimeFunction u("u", grid, {.space_order = 2});
  const pde::Constant hot("hot", 100);

  // `solve` rearranges u_t = Δu, which is written as an expression that is zero, for the next
  // level.
  const pde::Expr next = pde::solve(u.dt() - u.laplace(), u.forward());

  // Each step runs these in order.
  const pde::Operator op({
      pde::Eq(u.forward(), next, {.subdomain = grid.interior()}),
      // A subdomain gives one range for each axis.
      pde::Eq(u.forward(), hot, {.subdomain = SubDomain({SubDomain::left(1), SubDomain::all()})}),
      pde::Eq(u.forward(), 0, {.subdomain = SubDomain({SubDomain::right(1), SubDomain::all()})}),
      // No heat crosses an edge that is as warm as the row beside it.
      pde::Eq(u[{t + 1, x, 0}], u[{t + 1, x, 1}]),
      pde::Eq(u[{t + 1, x, ny - 1}], u[{t + 1, x, ny - 2}]),
  });

  // The scheme is stable for dt up to h² / 4. Step n makes level n + 1.
  const double dt = 0.2 * grid.spacing()[0] * grid.spacing()[0];
  constexpr int steps = 8000;
  op.apply({.time_M = steps - 1, .dt = dt});

  // By now the temperature falls in a straight line from one edge to the other.
  const float middle = u.data()(steps % 2, nx / 2, ny / 2);
  std::cout << "The middle of the plate is at " << middle << " degrees.\n";
  return std::abs(middle - 50) < 0.1 ? 0 : 1;
}
