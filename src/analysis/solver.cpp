#include "analysis/solver.hpp"

#include <isl/ctx.h>
#include <isl/ilp.h>
#include <isl/mat.h>
#include <isl/options.h>
#include <isl/point.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>

#include <cmath>
#include <memory>

#include "analysis/constraints.hpp"

namespace outboard::analysis {
namespace {

template <auto release>
struct Release {
  void operator()(auto* object) const { release(object); }
};
using Val = std::unique_ptr<isl_val, Release<isl_val_free>>;

/// Builds isl's sets. Once its budget of operations is spent, isl gives null for everything.
class SetBuilder {
 public:
  explicit SetBuilder(int unknowns) : unknowns_(unknowns) {
    isl_options_set_on_error(context_.get(), ISL_ON_ERROR_CONTINUE);
    isl_ctx_set_max_operations(context_.get(), 200'000);
  }

  /// The caller owns the result.
  [[nodiscard]] isl_set* build(const Conjunction& all) const {
    isl_set* set = isl_set_from_basic_set(isl_basic_set_from_constraint_matrices(
        space(), matrix(all.zero), matrix(all.not_negative), isl_dim_cst, isl_dim_set,
        isl_dim_param, isl_dim_div));
    for (const std::vector<Conjunction>& alternatives : all.one_of) {
      isl_set* any = isl_set_empty(space());
      for (const Conjunction& alternative : alternatives)
        any = isl_set_union(any, build(alternative));
      set = isl_set_intersect(set, any);
    }
    return set;
  }

 private:
  [[nodiscard]] isl_space* space() const {
    return isl_space_set_alloc(context_.get(), 0, unknowns_);
  }

  [[nodiscard]] isl_mat* matrix(const std::vector<Linear>& rows) const {
    isl_mat* result = isl_mat_add_zero_rows(isl_mat_alloc(context_.get(), 0, unknowns_ + 1),
                                            static_cast<unsigned>(rows.size()));
    for (int row = 0; row < std::ssize(rows); ++row) {
      for (const auto& [unknown, coefficient] : rows[row]) {
        result = isl_mat_set_element_val(result, row, unknown + 1,
                                         isl_val_int_from_si(context_.get(), coefficient));
      }
    }
    return result;
  }

  std::unique_ptr<isl_ctx, Release<isl_ctx_free>> context_{isl_ctx_alloc()};
  int unknowns_;
};

std::optional<std::int64_t> small_integer(const Val& value) {
  if (isl_val_is_int(value.get()) != isl_bool_true) return std::nullopt;
  if (std::abs(isl_val_get_d(value.get())) > 1e15) return std::nullopt;
  return isl_val_get_num_si(value.get());
}

}  // namespace

std::optional<Witness> satisfy(const Question& question) {
  Constraints constraints;
  constraints.add_question(question.conditions);
  constraints.add_context(question.context);
  const SetBuilder sets(constraints.unknowns());
  const std::unique_ptr<isl_point, Release<isl_point_free>> point(
      isl_set_sample_point(sets.build(constraints.all())));
  if (isl_point_is_void(point.get()) == isl_bool_true) return std::nullopt;
  Witness witness;
  for (const auto& [symbol, unknown] : constraints.variables()) {
    const Val value(isl_point_get_coordinate_val(point.get(), isl_dim_set, unknown));
    if (const auto integer = small_integer(value)) witness[symbol] = *integer;
  }
  return witness;
}

Maximum maximize(const ir::Expr& objective, const Question& question) {
  Constraints constraints;
  const int unknown = constraints.name(objective);
  constraints.add_question(question.conditions);
  constraints.add_context(question.context);
  const SetBuilder sets(constraints.unknowns());
  const Val value(isl_set_dim_max_val(sets.build(constraints.all()), unknown));
  const bool empty = isl_val_is_nan(value.get()) == isl_bool_true ||
                     isl_val_is_neginfty(value.get()) == isl_bool_true;
  return {.feasible = !empty, .value = small_integer(value)};
}

}  // namespace outboard::analysis
