#pragma once

#include <functional>
#include <vector>

#include "array/build.hpp"
#include "outboard/array/elementwise.hpp"

namespace outboard::array {

/// Which elements of an array go into each element of a result.
class Reduction {
 public:
  Reduction(const Array& array, const Axes& axes, bool keepdims);

  /// The result's.
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const AxisOrder& order() const { return order_; }
  /// The lengths of the axes that are reduced.
  [[nodiscard]] Shape lengths() const;

  /// The place in the array, from one in the result and one in `lengths`.
  [[nodiscard]] Place source(const Place& place, const Place& within) const;
  /// Combines what `value` gives for each place in `lengths`, in the array's order in memory.
  [[nodiscard]] ir::Expr combine(ir::OpCode code,
                                 const std::function<ir::Expr(const Place&)>& value) const;

 private:
  Shape whole_;
  std::vector<int> reduced_;  ///< In ascending order.
  AxisOrder memory_;
  bool keepdims_;
  Shape shape_;
  AxisOrder order_;
};

/// NumPy lets most reductions of a number name its axis 0 or -1.
Axes lenient_axes(const Array& array, const Axes& axes);

}  // namespace outboard::array
