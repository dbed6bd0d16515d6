#include "pde/guard.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "ir/traverse.hpp"
#include "pde/edges.hpp"
#include "pde/in_place.hpp"
#include "support/error.hpp"

namespace outboard::pde::detail {
namespace {

/// Text for a check's message, in which braces would stand for a value.
std::string without_gaps(std::string text) {
  for (auto gap = text.find("{}"); gap != std::string::npos; gap = text.find("{}", gap)) {
    text[gap] = '(';
    text[gap + 1] = ')';
  }
  return text;
}

class Guard {
 public:
  Guard(LoweredOperator& out, const Sweep& sweep, const Conditions& conditions,
        const Location& where)
      : out_(out), sweep_(sweep), conditions_(conditions), where_(where) {}

  ir::Body statements() {
    // The condition itself is evaluated at every step.
    ir::Body outer = checks_for(conditions_.when(), {});
    const Occasions occasions{conditions_.every(), conditions_.is_regular()};
    ir::Body inner = checks_for(sweep_.store.value, occasions);
    note_store(occasions, inner);
    for (const Sweep& part : split_at_seams(sweep_, out_.parameters)) {
      if (part.is_empty()) continue;
      ir::Store store = part.store;
      store.value = inside(store.value, part.bounds);
      for (ir::Expr& index : store.indices) index = inside(index, part.bounds);
      // Each part declares variables of its own.
      ir::append(inner, ir::duplicate({swept(part.ranges, part.order, store)}));
    }
    if (conditions_.when() == ir::boolean(true)) return inner;
    outer.emplace_back(ir::If{inside(conditions_.when(), {}), std::move(inner)});
    return outer;
  }

 private:
  /// The steps at which something happens: see `LevelUse`.
  struct Occasions {
    std::int64_t every = 1;
    bool is_certain = true;
  };

  [[nodiscard]] ir::Expr inside(const ir::Expr& value, const analysis::Intervals& bounds) const {
    return kept_inside(value, bounds, out_.parameters, out_.time, where_);
  }

  ir::Body checks_for(const ir::Expr& value, const Occasions& occasions) {
    ir::Body checks;
    ir::for_each_node(value, [&](const ir::Expr& node) {
      const auto* read = node.as<ir::Load>();
      const FieldPointer field = read != nullptr ? out_.parameters.field(read->buffer) : nullptr;
      for (std::size_t i = 0; field && i < field->axes.size(); ++i) {
        if (!is_level(field->axes[i], read->indices[i], sweep_.bounds, out_.time)) continue;
        note_level(read->buffer, i, read->indices[i], occasions, checks);
      }
    });
    return checks;
  }

  /// Sees to it that an index which is the same at every node lies in its field.
  std::optional<LevelUse> note_level(const ir::Symbol& buffer, std::size_t axis,
                                     const ir::Expr& index, const Occasions& occasions,
                                     ir::Body& checks) {
    const FieldPointer field = out_.parameters.field(buffer);
    const auto number = index.as_integer();
    if (!is_uniform(index, sweep_.bounds) ||
        (number && (*number < 0 || *number >= field->shape[axis]))) {
      fail(Error::Kind::index, where_,
           "{}: its index along {} must be the same at every node, such as the step plus a whole "
           "number, or a number from 0 to {}.",
           field->title(), name_of(field->axes[axis]), field->shape[axis] - 1);
    }
    std::optional<LevelUse> use = level_use(field, axis, index, out_.time);
    if (use) {
      use->every = occasions.every;
      use->is_certain = occasions.is_certain;
    }
    if (std::ranges::count(noted_, std::tuple(buffer, axis, index)) > 0) return use;
    noted_.emplace_back(buffer, axis, index);
    if (use) out_.levels.push_back(*use);
    if (number || (use && use->is_certain) || (axis == 0 && field->is_ring)) return use;
    const ir::Expr level = inside(index, {});
    const ir::Expr size = out_.parameters.size(buffer, axis);
    checks.emplace_back(ir::Check{
        ir::at_most(0, level) && ir::less(level, size),
        fmt::format(
            "apply: an equation needs index {{}} of {} along {}, which runs from 0 to {{}}.\n"
            "Change time_m or time_M, or make the field longer with save, nt or shape.",
            without_gaps(field->title()), without_gaps(name_of(field->axes[axis]))),
        {level, size - 1}});
    return use;
  }

  void note_store(const Occasions& occasions, ir::Body& checks) {
    const ir::Store& store = sweep_.store;
    Written written{out_.parameters.field(store.buffer), {}};
    for (std::size_t i = 0; i < store.indices.size(); ++i) {
      const ir::Expr& index = store.indices[i];
      const analysis::Interval whole{0, written.field->shape[i] - 1};
      written.box.push_back(analysis::value_range(index, sweep_.bounds).value_or(whole));
      if (!is_temporal(written.field->axes[i]) && !is_uniform(index, sweep_.bounds)) continue;
      ir::append(checks, checks_for(index, occasions));
      const auto use = note_level(store.buffer, i, index, occasions, checks);
      if (!written.moving) written.moving = use;
    }
    if (!sweep_.is_empty()) out_.written.push_back(std::move(written));
  }

  LoweredOperator& out_;
  const Sweep& sweep_;
  const Conditions& conditions_;
  const Location& where_;
  std::vector<std::tuple<ir::Symbol, std::size_t, ir::Expr>> noted_;
};

}  // namespace

ir::Body guarded(const Sweep& sweep, const Conditions& conditions, LoweredOperator& out,
                 const Location& where) {
  return Guard(out, sweep, conditions, where).statements();
}

}  // namespace outboard::pde::detail
