#include "pde/lower_equations.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "ir/build.hpp"
#include "ir/traverse.hpp"
#include "pde/direction.hpp"
#include "pde/points.hpp"
#include "support/error.hpp"

namespace outboard::pde::detail {
namespace {

using analysis::Interval;
using ir::Type;

/// An index range, both as the program has it and in numbers.
struct Span {
  ir::Expr begin;
  ir::Expr end;
  Interval numbers;

  void intersect(const Span& other) {
    *this = {
        ir::max(begin, other.begin),
        ir::min(end, other.end),
        {std::max(numbers.low, other.numbers.low), std::min(numbers.high, other.numbers.high)}};
  }
};

/// Turns one equation into a map.
class EquationLowering {
 public:
  EquationLowering(const Equation& equation, const ir::Symbol& time, LoweredOperator& out)
      : equation_(equation),
        target_(as<Element>(equation.lhs)->field),
        time_(time),
        out_(out),
        formulas_(out.parameters, equation.where) {
    position_[Axis::time] = time;
  }

  ir::Map assign() {
    if (equation_.subdomain && equation_.subdomain->ranges().size() != grid().shape.size()) {
      fail(Error::Kind::value, equation_.where, "the subdomain has {} axes, but the grid has {}.",
           equation_.subdomain->ranges().size(), grid().shape.size());
    }
    for (const Axis axis : target_->axes) {
      if (axis != Axis::time) position_[axis] = ir::Symbol(std::string(name_of(axis)), Type::i64);
    }
    ir::Load element = *formulas_.value(equation_.lhs, position_).as<ir::Load>();
    std::vector<ir::Range> ranges;
    for (std::size_t i = 0; i < target_->axes.size(); ++i) {
      if (target_->axes[i] != Axis::time) ranges.push_back(written_range(i, element.indices[i]));
    }
    return finish(ranges, element, formulas_.value(equation_.rhs, position_));
  }

  ir::Map inject(PointTables& tables, ir::Body& setup) {
    const ir::Symbol row("corner", Type::i64);
    bounds_[row] = {0, equation_.points->shape.back() * tables.corners_each() - 1};
    const Corner corner = tables.listed_corner(row, setup, bounds_);
    const Position at = position_of(corner);
    const ir::Load element = *formulas_.value(equation_.lhs, at).as<ir::Load>();
    for (std::size_t i = 0; i < target_->axes.size(); ++i) {
      const Axis axis = target_->axes[i];
      if (axis == Axis::time || (is_spatial(axis) && element.indices[i] == at[axis])) continue;
      fail(Error::Kind::value, equation_.where,
           "the field of inject must be on the grid and not shifted in space, unlike {}.",
           equation_.lhs.str());
    }
    ir::Map map = finish({{row, 0, tables.count() * tables.corners_each()}}, element,
                         corner.weight * formulas_.value(equation_.rhs, at));
    map.stores[0].accumulate = ir::OpCode::add;
    return map;
  }

  ir::Map interpolate(const PointTables& tables) {
    const ir::Symbol point("p", Type::i64);
    bounds_[point] = {0, equation_.points->shape.back() - 1};
    ir::Expr sum = ir::real(0, grid().type());
    for (int number = 0; number < tables.corners_each(); ++number) {
      const Corner corner = tables.corner(point, number, bounds_);
      sum = sum + corner.weight * formulas_.value(equation_.rhs, position_of(corner));
    }
    position_[Axis::point] = point;
    return finish({{point, 0, tables.count()}},
                  *formulas_.value(equation_.lhs, position_).as<ir::Load>(), sum);
  }

 private:
  [[nodiscard]] const GridData& grid() const { return *out_.parameters.grid(); }

  [[nodiscard]] Position position_of(const Corner& corner) const {
    Position at = position_;
    at[Axis::point] = corner.point;
    for (std::size_t i = 0; i < corner.node.size(); ++i) at[spatial_axis(i)] = corner.node[i];
    return at;
  }

  [[nodiscard]] Span subdomain_span(Axis axis, const ir::Expr& size, std::int64_t count) const {
    if (!equation_.subdomain || !is_spatial(axis)) return {0, size, {0, count - 1}};
    const auto [kind, low, high] = equation_.subdomain->ranges()[spatial_number(axis)];
    if (low < 0 || high < 0 || low > count || high > count - low) {
      fail(Error::Kind::value, equation_.where,
           "along {} the subdomain has thicknesses {} and {}, which do not fit in {} nodes.",
           name_of(axis), low, high, count);
    }
    if (kind == SubDomain::Range::Kind::left) return {0, low, {0, low - 1}};
    if (kind == SubDomain::Range::Kind::right) {
      return {size - high, size, {count - high, count - 1}};
    }
    return {low, size - high, {low, count - high - 1}};
  }

  /// The range of the left side's axis `i`, cut so that nothing is stored outside the field.
  /// A fixed index becomes a range of one, so that every map over a field has its rank.
  ir::Range written_range(std::size_t i, ir::Expr& index) {
    const Axis axis = target_->axes[i];
    const ir::Symbol var = position_[axis]->as<ir::Var>()->symbol;
    const ir::Expr size = out_.parameters.buffer(target_).shape[i];
    const std::int64_t count = target_->shape[i];
    const auto [base, offset] = ir::split_offset(index);
    Span span = subdomain_span(axis, size, count);
    if (base == ir::Expr(0) && offset >= 0 && offset < count) {
      span = {offset, offset + 1, {offset, offset}};
      index = var;
      position_[axis].reset();
    } else if (base == ir::Expr(var)) {
      span.intersect({-offset, size - offset, {-offset, count - offset - 1}});
    } else {
      fail(Error::Kind::index, equation_.where,
           "{} cannot be assigned to: its index along {} must be {} plus a whole number, or a "
           "number from 0 to {}.",
           equation_.lhs.str(), name_of(axis), name_of(axis), count - 1);
    }
    bounds_[var] = span.numbers;
    return {var, span.begin, span.end};
  }

  [[nodiscard]] bool is_empty() const {
    return std::ranges::any_of(bounds_, [](const auto& b) { return b.second.low > b.second.high; });
  }

  void note_level(const Field& field, const ir::Expr& level) {
    const auto [base, offset] = ir::split_offset(level);
    if (base == ir::Expr(time_)) {
      out_.levels.push_back({&field, offset});
    } else if (base != ir::Expr(0) || offset < 0 || offset >= field.shape[0]) {
      fail(Error::Kind::index, equation_.where,
           "{}: a time index must be the step plus a whole number, or a number from 0 to {}.",
           field.title(), field.shape[0] - 1);
    }
  }

  /// Where a load may pass the field's margin of zeros, makes it give zero without doing so.
  ir::Expr kept_inside(const ir::Expr& node) {
    const auto* read = node.as<ir::Load>();
    const Field* field = read != nullptr ? out_.parameters.field(read->buffer) : nullptr;
    if (field == nullptr) return node;
    std::vector<ir::Expr> indices = read->indices;
    ir::Expr inside = ir::boolean(true);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const Axis axis = field->axes[i];
      if (axis == Axis::time) note_level(*field, indices[i]);
      if (axis == Axis::time || is_empty()) continue;
      const auto range = analysis::value_range(indices[i], bounds_);
      if (!range && !ir::mentions(indices[i], {time_})) {
        fail(Error::Kind::index, equation_.where, "{}: its index along {} overflows 64 bits.",
             field->title(), name_of(axis));
      }
      const std::int64_t halo = field->halo()[i];
      if (range && range->low >= -halo && range->high < field->shape[i] + halo) continue;
      if (!is_spatial(axis)) {
        fail(Error::Kind::index, equation_.where,
             "{} has only {} elements along {}, fewer than the equation reads.", field->title(),
             field->shape[i], name_of(axis));
      }
      const ir::Expr size = out_.parameters.size(axis);
      inside = inside && ir::at_most(0, indices[i]) && ir::less(indices[i], size);
      indices[i] = ir::clamp(indices[i], 0, size - 1);
    }
    return ir::select(inside, ir::load(read->buffer, indices), ir::real(0, node.type()));
  }

  ir::Map finish(std::vector<ir::Range> ranges, const ir::Load& element, const ir::Expr& value) {
    const bool in_time = target_->axes[0] == Axis::time;
    if (in_time) note_level(*target_, element.indices[0]);
    if (!is_empty()) {
      analysis::Intervals at_step_zero = bounds_;
      at_step_zero[time_] = {0, 0};
      Written written{target_.get(), {}, in_time && ir::mentions(element.indices[0], {time_})};
      for (const ir::Expr& index : element.indices) {
        written.box.push_back(*analysis::value_range(index, at_step_zero));
      }
      out_.written.push_back(std::move(written));
    }
    return {std::move(ranges),
            {{element.buffer, element.indices,
              ir::rewrite(value, [&](const ir::Expr& node) { return kept_inside(node); })}}};
  }

  const Equation& equation_;
  std::shared_ptr<const Field> target_;
  ir::Symbol time_;
  LoweredOperator& out_;
  FormulaLowering formulas_;
  Position position_;
  analysis::Intervals bounds_;
};

ir::Stmt time_loop(const ir::Body& steps, const ir::Symbol& time, LoweredOperator& out) {
  const ir::Expr first = out.parameters.time_m();
  const ir::Expr last = out.parameters.time_M();
  if (!out.runs_backward) return ir::For{{time, first, last + 1}, steps};
  const ir::Symbol done("steps_done", Type::i64);
  return ir::For{{done, 0, last - first + 1}, ir::substitute(steps, {{time, last - done}})};
}

}  // namespace

LoweredOperator lower(const std::vector<Eq>& equations, const Location& where) {
  if (equations.empty()) fail(Error::Kind::value, where, "Operator: there are no equations.");
  LoweredOperator out{{}, Parameters(node_of(Internals::data(equations[0]).lhs).grid)};
  const ir::Symbol time("t", Type::i64);
  ir::Body setup;
  ir::Body maps;
  std::map<const Field*, PointTables> tables;
  for (const Eq& eq : equations) {
    const Equation& equation = Internals::data(eq);
    EquationLowering lowering(equation, time, out);
    if (equation.kind == Equation::Kind::assign) {
      maps.emplace_back(lowering.assign());
      continue;
    }
    require_grid(current_element(equation.points), out.parameters, equation.where);
    const auto [entry, is_new] =
        tables.try_emplace(equation.points.get(), equation.points, out.parameters, setup);
    if (is_new) out.point_sets.push_back(equation.points);
    maps.emplace_back(equation.kind == Equation::Kind::inject
                          ? lowering.inject(entry->second, setup)
                          : lowering.interpolate(entry->second));
  }
  for (const Written& written : out.written) {
    for (const auto& points : out.point_sets) {
      if (written.field != points->coordinates.get()) continue;
      fail(Error::Kind::value, where,
           "Operator: it writes the coordinates of {}, and also injects or interpolates there.\n"
           "Move the points in a separate operator.",
           points->title());
    }
  }

  const auto involves_time = [&](const ir::Stmt& stmt) {
    return std::ranges::any_of(ir::expressions(stmt),
                               [&](auto& e) { return ir::mentions(e, {time}); });
  };
  const auto first = std::ranges::find_if(maps, involves_time);
  const auto end = std::max(first, std::find_if(maps.rbegin(), maps.rend(), involves_time).base());
  ir::append(setup, {maps.begin(), first});
  if (first != end) {
    out.has_steps = true;
    out.runs_backward = runs_backward({first, end}, time, where);
    setup.push_back(time_loop({first, end}, time, out));
  }
  ir::append(setup, {end, maps.end()});
  out.program = {.scalars = out.parameters.scalars(),
                 .buffers = out.parameters.buffers(),
                 .body = std::move(setup),
                 .arithmetic = ir::Arithmetic::real};
  return out;
}

}  // namespace outboard::pde::detail
