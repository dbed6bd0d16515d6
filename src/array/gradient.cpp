#include "outboard/array/gradient.hpp"

#include "array/build.hpp"
#include "array/differentiation.hpp"
#include "array/functions/promotion.hpp"
#include "array/recording.hpp"
#include "array/trace.hpp"
#include "ir/build.hpp"
#include "support/error.hpp"
#include "transform/differentiate_forward.hpp"
#include "transform/differentiate_reverse.hpp"
#include "transform/inline_temporaries.hpp"
#include "transform/remove_dead_code.hpp"

namespace outboard::array {
namespace {

/// One for each gradient that is being traced on this thread.
class Differentiation {
 public:
  Differentiation() : outer_(std::exchange(innermost, this)) {}
  Differentiation(const Differentiation&) = delete;
  Differentiation& operator=(const Differentiation&) = delete;
  ~Differentiation() { innermost = outer_; }

  [[nodiscard]] bool is_nested() const { return outer_ != nullptr; }

  static inline thread_local Differentiation* innermost = nullptr;
  ir::SymbolSet constants;

 private:
  Differentiation* outer_;
};

Array filled(const Shape& shape, DType dtype, const Array& value) {
  Array array = allocate(shape, dtype);
  assign(array, value);
  return array;
}

/// A number if its model is one.
Array like(const Array& model, const Array& array) {
  return is_scalar(model) ? scalar(element(array, {}), array.dtype(), is_weak(model)) : array;
}

DType type_for(const Array& input) {
  if (is_inexact(input.dtype())) return input.dtype();
  if (is_weak(input) && input.dtype() == DType::int64) return DType::float64;
  fail(Error::Kind::type, {},
       "grad: an argument holds {}, which has no gradient. Convert it to floats.",
       name_of(input.dtype()));
}

void check_total(const Array& total) {
  if (total.ndim() > 0 && element_count(shape_of(total)) != ir::Expr(1)) {
    fail(Error::Kind::type, {},
         "grad: the function must give one number, not an array with {} axes.", total.ndim());
  }
  if (is_complex(total.dtype()))
    fail(Error::Kind::type, {}, "grad: the function must give a real number, not a complex one.");
}

}  // namespace

bool is_differentiated() { return Differentiation::innermost != nullptr; }

Array held_constant(const Array& array) {
  if (Differentiation::innermost->is_nested())
    fail(Error::Kind::unsupported, {}, "it cannot be differentiated twice.");
  Array copy = filled(shape_of(array), array.dtype(), array);
  Differentiation::innermost->constants.insert(buffer_of(copy));
  return copy;
}

}  // namespace outboard::array

namespace outboard::detail {

using namespace array;

std::vector<Array> gradients(const std::vector<Array>& inputs,
                             const std::function<Array(const std::vector<Array>&)>& function) {
  std::vector<Array> copies;
  std::vector<Array> results;
  transform::Adjoints adjoints;
  for (const Array& input : inputs) {
    copies.push_back(filled(shape_of(input), type_for(input), input));
    results.push_back(filled(shape_of(input), type_for(input), 0));
    adjoints.emplace(buffer_of(copies.back()), buffer_of(results.back()));
  }
  const Array total = filled({}, DType::float64, 0);
  const Array seed = filled({}, DType::float64, 1);

  const Differentiation differentiation;
  ir::Program program = transform::remove_dead_code(recorded_program([&] {
    std::vector<Array> given;
    given.reserve(copies.size());
    for (const Array& copy : copies) given.push_back(like(inputs[given.size()], copy));
    const Array result = function(given);
    check_total(result);
    assign(total, scalar(number_of(result), result.dtype()));
  }));
  Trace& trace = Trace::current();
  const auto reversed = [&](const ir::Program& forward) {
    return transform::differentiate_reverse(
        forward, adjoints, {{buffer_of(total), buffer_of(seed)}}, differentiation.constants);
  };
  try {
    // Fewer arrays leave less to keep, but only the original's symbols have the user's lines.
    ir::Program both = reversed(program);
    if (differentiation.constants.empty())
      both = reversed(transform::inline_temporaries(program, transform::cpu_round_trip_cost));
    append(trace.body(), both.body);
  } catch (const transform::NoDerivative& failure) {
    raise(failure.kind(), trace.origin_of(failure.result), failure.what());
  }
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = like(inputs[i], results[i]);
  return results;
}

}  // namespace outboard::detail
