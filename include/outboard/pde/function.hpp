#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "outboard/error.hpp"
#include "outboard/pde/expr.hpp"
#include "outboard/pde/grid.hpp"
#include "outboard/view.hpp"

namespace outboard::pde {

struct FunctionOptions {
  int space_order = 1;
  /// The axes that it varies along, in the grid's order with time first; by default the grid's.
  std::vector<Dimension> dimensions{};
  /// One size for each of `dimensions`; needed only where they include time.
  std::vector<std::int64_t> shape{};
};

/// Values on a grid's nodes: zero at first, and always zero outside the grid. In a formula it
/// stands for the value at the current node. Copies share the values.
class Function : public Expr {
 public:
  Function(std::string name, const Grid& grid, const FunctionOptions& options = {},
           const Location& where = Location::current());

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] Grid grid() const;
  [[nodiscard]] const std::vector<std::int64_t>& shape() const;
  [[nodiscard]] int space_order() const;
  /// The memory that the values take, padding included. It is claimed on first use.
  [[nodiscard]] std::int64_t nbytes() const;

  /// The values themselves, which never move. `T` must be the grid's type.
  template <Element T = float>
  [[nodiscard]] View<T> data(const Location& where = Location::current()) const;

  /// An element at explicit indices: `u[{t + 1, x, 0}]`.
  Expr operator[](const std::vector<Expr>& indices) const;

 protected:
  explicit Function(const Expr& element) : Expr(element) {}

 private:
  friend struct detail::Internals;
};

/// As `save`, keeps this many time levels in a ring.
struct Buffer {
  explicit Buffer(int count) : levels(count) {}
  int levels;
};

struct TimeFunctionOptions {
  int time_order = 1;
  int space_order = 1;
  /// A number of levels to keep, all of them; or a ring, by default of `time_order + 1` levels.
  std::variant<std::monostate, std::int64_t, Buffer> save{};
};

/// A function with time as its first axis. In a ring, level n is `data()[n % levels]`.
class TimeFunction : public Function {
 public:
  TimeFunction(std::string name, const Grid& grid, const TimeFunctionOptions& options = {},
               const Location& where = Location::current());

  [[nodiscard]] int time_order() const;
  [[nodiscard]] Expr forward() const;
  [[nodiscard]] Expr backward() const;
};

}  // namespace outboard::pde
