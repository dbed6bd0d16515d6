#include "transform/store_in_blocks.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/symbols.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "transform/relocate.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using Place = std::vector<Expr>;

/// Adds the bounds of the variables of loops, maps and reductions.
analysis::Intervals with_variables(analysis::Intervals known, const Body& body) {
  const auto note = [&](const Range& range) {
    const auto begin = analysis::value_range(range.begin, known);
    const auto end = analysis::value_range(range.end, known);
    if (begin && end && begin->low < end->high) known[range.var] = {begin->low, end->high - 1};
  };
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) note(loop->range);
    if (const auto* map = stmt.as<Map>()) std::ranges::for_each(map->ranges, note);
    for_each_node(expressions(stmt), [&](const Expr& node) {
      if (const auto* reduction = node.as<Reduce>()) note(reduction->range);
    });
  });
  return known;
}

/// That an index lies along an axis, as far as it is not known to.
Expr lies_within(const Expr& index, const Expr& size, const analysis::Intervals& known) {
  const auto range = analysis::value_range(index, known);
  const auto count = analysis::value_range(size, known);
  return (range && range->low >= 0 ? boolean(true) : at_most(0, index)) &&
         (range && count && range->high < count->low ? boolean(true) : less(index, size));
}

Place within_level(const Place& place) { return {place.begin() + 1, place.end()}; }
Place row_of(const Place& place) { return {place.begin(), place.end() - 1}; }

struct Span {
  Expr begin;
  Expr end;
  friend bool operator==(const Span&, const Span&) = default;
};
/// One for each axis but the first.
using Box = std::vector<Span>;

/// A map, or loops around one store, as far as it stores in one level of the buffer.
struct StoringSweep {
  std::vector<Range> ranges;
  std::vector<Store> stores;

  [[nodiscard]] const Expr& level() const { return stores[0].indices[0]; }
};

class Encoder {
 public:
  Encoder(const BlockBuffers& buffers, analysis::Intervals known)
      : buffers_(buffers), plain_(buffers.plain.symbol), known_(std::move(known)) {
    for (const Expr& size : within_level(buffers.plain.shape)) whole_.push_back({0, size});
  }

  /// The result still loads from the plain buffer.
  [[nodiscard]] Body without_stores(const Body& body) const {
    Body result;
    for (std::span rest(body); !rest.empty();) {
      const Stmt& stmt = rest.front();
      const auto sweep = sweep_of(stmt);
      const std::size_t count = sweep ? stretch(rest, sweep->level()) : 1;
      if (sweep) {
        append(result, encoded_once({rest.begin(), rest.begin() + std::ptrdiff_t(count)}, *sweep));
      } else if (std::ranges::count(buffers_named_by(stmt), plain_) > 0) {
        fail(Error::Kind::unsupported, {},
             "{} is stored in blocks, so it can only be written one level at a time.",
             in_quotes(plain_.name()));
      } else {
        result.push_back(map_bodies(stmt, [&](const Body& in) { return without_stores(in); }));
      }
      rest = rest.subspan(count);
    }
    return result;
  }

 private:
  [[nodiscard]] std::optional<StoringSweep> sweep_of(const Stmt& stmt) const {
    StoringSweep sweep;
    Body inner{stmt};
    if (const auto* loop = stmt.as<For>()) {
      for (const For& each : perfect_nest(*loop)) {
        if (each.step != 1) return std::nullopt;
        sweep.ranges.push_back(each.range);
        inner = each.body;
      }
    }
    if (const auto* map = stmt.as<Map>()) sweep = {map->ranges, map->stores};
    if (inner.size() == 1 && inner[0].as<Store>() != nullptr)
      sweep.stores = {*inner[0].as<Store>()};
    std::erase_if(sweep.stores, [&](const Store& store) { return store.buffer != plain_; });
    const auto is_astray = [&](const Store& store) { return store.indices[0] != sweep.level(); };
    if (sweep.stores.empty() || std::ranges::any_of(sweep.stores, is_astray) ||
        mentions(sweep.level(), declared_in({stmt})))
      return std::nullopt;
    return sweep;
  }

  [[nodiscard]] std::vector<Place> reads_in(const Stmt& outer) const {
    std::vector<Place> reads;
    for_each_stmt({outer}, [&](const Stmt& stmt) {
      for_each_node(expressions(stmt), [&](const Expr& node) {
        const auto* read = node.as<Load>();
        if (read != nullptr && read->buffer == plain_) reads.push_back(read->indices);
      });
    });
    return reads;
  }

  [[nodiscard]] bool are_apart(const Expr& level, const Expr& other) const {
    const std::int64_t distance = (level - other).as_integer().value_or(0);
    const auto& ring = buffers_.plain.layout.ring;
    return (ring ? distance % ring->length : distance) != 0;
  }

  /// How many statements go from the first to the last sweep that can share its encoding.
  [[nodiscard]] std::size_t stretch(std::span<const Stmt> body, const Expr& level) const {
    std::size_t count = 1;
    for (std::size_t i = 1; i < body.size(); ++i) {
      const auto sweep = sweep_of(body[i]);
      const bool joins = sweep && sweep->level() == level;
      const auto is_clear = [&](const Place& read) {
        return are_apart(read[0], level) || (joins && read[0] == level);
      };
      if (!std::ranges::all_of(reads_in(body[i]), is_clear) || holds_any<Check>({body[i]}) ||
          (!joins && buffers_written_in({body[i]}).contains(plain_)))
        break;
      if (joins) count = i + 1;
    }
    return count;
  }

  [[nodiscard]] bool are_equal(const Expr& a, const Expr& b) const {
    return analysis::value_range(a - b, known_) == analysis::Interval{0, 0};
  }

  /// The elements that a sweep stores in, if they are just those of a box.
  [[nodiscard]] std::optional<Box> box_of(const StoringSweep& sweep) const {
    if (sweep.stores.size() > 1) return std::nullopt;
    SymbolSet variables;
    for (const Range& range : sweep.ranges) variables.insert(range.var);
    const auto is_fixed = [&](const Expr& index) {
      return !mentions(index, variables) && !index.node().reads_memory;
    };
    std::vector<Range> unused = sweep.ranges;
    Box box;
    for (const Expr& index : within_level(sweep.stores[0].indices)) {
      const auto [base, offset] = split_offset(index);
      const auto range = std::ranges::find(unused, base, [](auto& r) { return Expr(r.var); });
      Span span{index, index + 1};
      if (range != unused.end()) {
        span = {range->begin + offset, range->end + offset};
        unused.erase(range);
      }
      if (!is_fixed(span.begin) || !is_fixed(span.end)) return std::nullopt;
      const Span& all = whole_[box.size()];
      box.push_back(are_equal(span.begin, 0) && are_equal(span.end, all.end) ? all : span);
    }
    return unused.empty() ? std::optional(box) : std::nullopt;
  }

  /// Whole rows that hold all that a statement stores and reads in its level.
  [[nodiscard]] Box rows_of(const Stmt& stmt, const StoringSweep& sweep) const {
    const auto is_elsewhere = [&](const Place& read) {
      return read[0] == sweep.level() && read != sweep.stores[0].indices;
    };
    Box rows = box_of(sweep).value_or(whole_);
    rows.back() = whole_.back();
    return std::ranges::any_of(reads_in(stmt), is_elsewhere) ? whole_ : rows;
  }

  /// `sweep` is that of the first statement.
  [[nodiscard]] Body encoded_once(const Body& stretch, const StoringSweep& sweep) const {
    const Expr& level = sweep.level();
    Box rows = rows_of(stretch[0], sweep);
    for (const Stmt& stmt : stretch) {
      if (const auto other = sweep_of(stmt); other && rows_of(stmt, *other) != rows) rows = whole_;
    }
    const Store& store = sweep.stores[0];
    const bool fills = box_of(sweep) == rows && !store.accumulate &&
                       std::ranges::none_of(reads_in(stretch[0]),
                                            [&](const Place& read) { return read[0] == level; });
    if (fills && stretch.size() == 1 && only_copies(stretch[0])) {
      return encoding(level, rows, [&](const Place& place) {
        Substitution point;
        for (std::size_t axis = 1; axis < place.size(); ++axis) {
          const auto [base, offset] = split_offset(store.indices[axis]);
          if (std::ranges::count(sweep.ranges, base, [](auto& r) { return Expr(r.var); }) > 0)
            point.emplace(base, place[axis] - offset);
        }
        return substitute(store.value, point);
      });
    }
    Body result;
    if (!fills) {
      const auto [ranges, place] = points_of(level, rows);
      result.emplace_back(
          Map{ranges, {{buffers_.staging, within_level(place), load(plain_, place)}}});
    }
    append(result, staged(stretch, level));
    append(result, encoding(level, rows, [&](const Place& place) {
             return load(buffers_.staging, within_level(place));
           }));
    return result;
  }

  [[nodiscard]] bool only_copies(const Stmt& stmt) const {
    const auto* map = stmt.as<Map>();
    if (map == nullptr || map->stores.size() > 1) return false;
    const Expr& value = map->stores[0].value;
    const auto* converted = value.operands_of(OpCode::cast);
    return (converted != nullptr ? converted->front() : value).as<Load>() != nullptr &&
           !mentions(value, {plain_});
  }

  [[nodiscard]] Body staged(const Body& stretch, const Expr& level) const {
    const Body loaded = with_loads(stretch, plain_, [&](const Place& read) {
      if (read[0] != level) return load(plain_, read);
      Place place = within_level(read);
      Expr is_inside = boolean(true);
      for (std::size_t axis = 0; axis < place.size(); ++axis) {
        const Expr fits = lies_within(place[axis], whole_[axis].end, known_);
        if (fits != boolean(true)) place[axis] = clamp(place[axis], 0, whole_[axis].end - 1);
        is_inside = is_inside && fits;
      }
      return select(is_inside, load(buffers_.staging, place), real(0, plain_.type()));
    });
    return redirect(loaded, plain_, [&](const Place& place) {
      return place[0] == level ? Load{buffers_.staging, within_level(place)} : Load{plain_, place};
    });
  }

  static std::pair<std::vector<Range>, Place> points_of(const Expr& level,
                                                        std::span<const Span> box) {
    std::vector<Range> ranges;
    Place place{level};
    for (const auto& [begin, end] : box)
      place.emplace_back(ranges.emplace_back(Symbol("i", Type::i64), begin, end).var);
    return {std::move(ranges), std::move(place)};
  }

  /// Each map has one store, so that it can be cut into pieces.
  [[nodiscard]] Body encoding(const Expr& level, const Box& rows,
                              const std::function<Expr(const Place&)>& value_at) const {
    const auto points = points_of(level, std::span(rows).first(rows.size() - 1));
    const Place& row = points.second;
    const BlockValues block{0, rows.back().end, [&](const Expr& index) {
                              Place place = row;
                              place.push_back(index);
                              return value_at(place);
                            }};
    Body result;
    const auto set = [&](const Symbol& part, const Expr& value) {
      append(result, duplicate({Map{points.first, {{part, row, convert(value, Type::f64)}}}}));
    };
    // The two extremes wait where the bias and the scale will be, so each is found once.
    set(buffers_.biases, lowest(block));
    set(buffers_.scales, highest(block));
    const Expr low = convert(load(buffers_.biases, row), plain_.type());
    const Expr high = convert(load(buffers_.scales, row), plain_.type());
    set(buffers_.biases, block_bias(low, high));
    set(buffers_.scales, block_scale(high, load(buffers_.biases, row)));
    const auto [ranges, place] = points_of(level, rows);
    const Expr code =
        encoded(buffers_.format, value_at(place), load(buffers_.scales, row_of(place)),
                load(buffers_.biases, row_of(place)));
    result.emplace_back(Map{ranges, {{buffers_.codes, place, code}}});
    return result;
  }

  const BlockBuffers& buffers_;
  Symbol plain_;
  analysis::Intervals known_;
  Box whole_;
};

}  // namespace

Body store_in_blocks(const Body& body, const BlockBuffers& buffers,
                     const analysis::Intervals& known) {
  const Body loading = Encoder(buffers, with_variables(known, body)).without_stores(body);
  const analysis::Intervals bounds = with_variables(known, loading);
  const Type type = buffers.plain.symbol.type();
  return with_loads(loading, buffers.plain.symbol, [&](const Place& place) {
    const Expr value =
        decoded(buffers.format, load(buffers.codes, place), load(buffers.scales, row_of(place)),
                load(buffers.biases, row_of(place)), type);
    // A zero code beyond the end of a row would stand for the row's bias.
    return select(lies_within(place.back(), buffers.plain.shape.back(), bounds), value,
                  real(0, type));
  });
}

}  // namespace outboard::transform
