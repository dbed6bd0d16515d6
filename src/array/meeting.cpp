#include "array/meeting.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "array/facts.hpp"
#include "array/form.hpp"
#include "array/trace.hpp"
#include "ir/build.hpp"

namespace outboard::array {

using ir::Expr;
using ir::Symbol;
using ir::Type;

namespace {

Expr flat_index(const ir::Buffer& buffer, const Place& indices) {
  const std::vector<Expr> steps = strides(buffer);
  Expr index = 0;
  for (std::size_t i = 0; i < indices.size(); ++i) index = index + indices[i] * steps[i];
  return simplify(index);
}

std::span<const Home> homes_of(const Variable& variable) {
  const auto* array = std::get_if<Array>(&variable);
  return array != nullptr ? array->value()->homes : std::span<const Home>();
}

std::int64_t references(const Storage& storage, const Variables& variables) {
  std::int64_t count = 0;
  for (const auto& [name, variable] : variables) {
    for (const Home& home : homes_of(variable)) count += home.storage.get() == &storage ? 1 : 0;
  }
  return count;
}

/// The variables that may be views of the storage.
std::set<std::string> lodgers(const Storage& storage, const Variables& variables) {
  std::set<std::string> names;
  for (const auto& [name, variable] : variables) {
    for (const Home& home : homes_of(variable)) {
      if (home.storage.get() == &storage) names.insert(name);
    }
  }
  return names;
}

/// Whether any is, when the program runs.
Expr is_occupied(const Storage& storage, const Variables& variables) {
  Expr any = ir::boolean(false);
  for (const auto& [name, variable] : variables) {
    Expr reached = ir::boolean(true);
    for (const Home& home : homes_of(variable)) {
      if (home.storage.get() == &storage) any = any || (reached && home.condition);
      reached = reached && !home.condition;
    }
  }
  return any;
}

/// One hole's value on each path, where it matters.
using Column = std::vector<std::optional<Expr>>;

/// A choice among values that are cheap, and visible outside the paths, needs no variable.
std::optional<Expr> as_choice(const Column& column, const std::vector<Arrival>& arrivals) {
  const Trace& trace = Trace::current();
  std::optional<Expr> choice;
  for (std::size_t i = column.size(); i-- > 0;) {
    if (!column[i]) continue;
    const bool is_cheap = column[i]->node().tree_size < 24;
    if (arrivals[i].body != nullptr && !(is_cheap && trace.is_visible(*column[i], trace.depth())))
      return std::nullopt;
    choice = choice ? select(arrivals[i].condition, *column[i], *choice) : column[i];
  }
  return choice;
}

}  // namespace

Shelter::Shelter(const Variables& entering, bool repeats)
    : depth_(Trace::current().depth()), repeats_(repeats) {
  for (const auto& [name, variable] : entering) {
    const auto* array = std::get_if<Array>(&variable);
    if (array == nullptr) continue;
    for (const Home& home : array->value()->homes) rooms_.emplace_back(name, home.storage.get());
  }
}

std::vector<Storage*> Shelter::rooms_for(const Storage& made, const std::string& name,
                                         const Variables& variables) {
  Trace& trace = Trace::current();
  const Shape& shape = made.buffer.shape;
  const auto is_equal = [](const Expr& a, const Expr& b) { return holds(equal(a, b)); };
  bool resizes = made.length || !std::ranges::all_of(shape, [&](const Expr& size) {
                   return trace.is_visible(size, depth_);
                 });
  // A variable is never in two places at once, so it is not in its own way.
  const std::set<std::string> movers = lodgers(made, variables);
  std::set<std::string> rivals;
  std::vector<Storage*> contested;
  for (const bool is_own : {true, false}) {
    for (const auto& [owner, room] : rooms_) {
      if ((owner == name) != is_own || room->buffer.symbol.type() != made.buffer.symbol.type() ||
          !room->is_allocated)
        continue;
      const bool fits =
          room->length ? is_own || resizes
                       : !made.length && std::ranges::equal(room->buffer.shape, shape, is_equal);
      // An array whose shape has changed twice may go on changing.
      resizes |= !fits && repeats_ && is_own && std::ranges::count(new_rooms_, room) > 0;
      // The trace holds one reference.
      if (!fits || room->weak_from_this().use_count() != 1 + references(*room, variables)) continue;
      std::set<std::string> others = lodgers(*room, variables);
      if (movers.size() == 1) others.erase(name);
      if (others.empty()) return {room};
      rivals.merge(others);
      if (std::ranges::count(contested, room) == 0) contested.push_back(room);
    }
  }
  if (contested.size() > rivals.size()) return contested;
  ir::Buffer buffer{Symbol(name, made.buffer.symbol.type()), resizes ? Shape{0} : shape};
  buffer.layout.resizable = resizes;
  const auto room = std::make_shared<Storage>(buffer);
  room->is_traced = room->is_allocated = true;
  if (resizes) room->length = Symbol("length", Type::i64);
  trace.use(room);
  rooms_.emplace_back(name, room.get());
  return {new_rooms_.emplace_back(room.get())};
}

void Shelter::copy(const Storage& made, Storage& room) {
  Trace& trace = Trace::current();
  const Shape shape = made.length ? Shape{trace.let(load(*made.length, {}))} : made.buffer.shape;
  ir::Map map;
  Place place;
  for (const Expr& size : shape) {
    if (&size == &shape.back() && size == Expr(2)) break;
    place.emplace_back(map.ranges.emplace_back(ir::Range{Symbol("i", Type::i64), 0, size}).var);
  }
  // The two parts of a complex number are stored apart, as they are computed.
  const int parts = place.size() < shape.size() ? 2 : 1;
  for (int part = 0; part < parts; ++part) {
    Place from = place;
    if (parts == 2) from.emplace_back(part);
    map.stores.push_back({room.buffer.symbol,
                          room.length ? Place{flat_index(made.buffer, from)} : from,
                          load(made.buffer.symbol, from)});
  }
  if (room.length) {
    trace.emit(ir::Resize{room.buffer.symbol, element_count(shape)});
    trace.emit(ir::Store{*room.length, {}, element_count(shape)});
  }
  trace.emit(map);
  ++room.version;
  was_used_ = true;
}

void Shelter::move_out(const Storage& made, const std::string& name, Variables& variables) {
  Trace& trace = Trace::current();
  const std::vector<Storage*> rooms = rooms_for(made, name, variables);
  // It goes to the first that no variable is in, of which there is always one.
  std::vector<Expr> chosen;
  Expr waiting = is_occupied(made, variables);
  for (Storage* room : rooms) {
    const Expr is_free = room == rooms.back() ? ir::boolean(true) : !is_occupied(*room, variables);
    Expr copies = waiting && chosen.emplace_back(trace.let(is_free, "free"));
    waiting = waiting && !chosen.back();
    if (room->is_given) copies = copies && !load(trace.finished, {});
    if (copies == ir::boolean(true)) {
      copy(made, *room);
    } else {
      trace.emit(ir::If{copies, trace.record([&] { copy(made, *room); }).body});
    }
  }
  for (auto& [other, variable] : variables) {
    if (std::ranges::count(homes_of(variable), &made,
                           [](const Home& home) { return home.storage.get(); }) == 0)
      continue;
    Value value = *std::get<Array>(variable).value();
    std::vector<Home> homes;
    for (const Home& home : value.homes) {
      if (home.storage.get() != &made) homes.push_back(home);
      for (std::size_t i = 0; i < rooms.size() && home.storage.get() == &made; ++i) {
        homes.push_back(
            {home.condition && chosen[i], rooms[i]->shared_from_this(),
             rooms[i]->length ? Place{flat_index(made.buffer, home.indices)} : home.indices});
      }
    }
    const auto is_like_last = [&](const Home& home) {
      return home.storage == homes.back().storage && home.indices == homes.back().indices;
    };
    value.homes = std::ranges::all_of(homes, is_like_last) ? std::vector{homes.back()} : homes;
    variable.emplace<Array>(make(std::move(value)));
  }
}

void Shelter::take_in(Variables& variables) {
  // Each gets a value of its own, so that references to a storage can be counted.
  variables = attached(detached(std::exchange(variables, {})));
  const auto is_inside = [&](const Home& home) {
    return !Trace::current().is_visible(*home.storage, depth_);
  };
  for (auto& [name, variable] : variables) {
    while (true) {
      const auto homes = homes_of(variable);
      const auto home = std::ranges::find_if(homes, is_inside);
      if (home == homes.end()) break;
      move_out(*home->storage, name, variables);
    }
  }
}

void Shelter::allocate() const {
  for (const Storage* room : new_rooms_) {
    emit(ir::Alloc{room->buffer});
    if (!room->length) continue;
    emit(ir::Alloc{{*room->length, {}}});
    emit(ir::Store{*room->length, {}, 0});
  }
}

Variables prepared(Variables variables) {
  for (auto& [name, variable] : variables) {
    const auto* array = std::get_if<Array>(&variable);
    if (array == nullptr) continue;
    Trace::current().require_valid(*array->value());
    if (is_scalar(*array) && !array->value()->number)
      variable.emplace<Array>(scalar(number_of(*array), array->dtype(), is_weak(*array)));
  }
  return variables;
}

Symbol new_cell(const std::string& name, Type type, bool is_assigned) {
  Symbol cell(name, type);
  emit(ir::Alloc{{cell, {}}});
  if (!is_assigned) emit(ir::Store{cell, {}, ir::number(0, type)});
  return cell;
}

Variables meet(const std::vector<Arrival>& arrivals, const std::function<void()>& emit_paths) {
  Trace& trace = Trace::current();
  std::map<std::string, Form> forms;
  for (const Arrival& arrival : arrivals) {
    for (const auto& [name, variable] : arrival.variables) {
      const auto [form, is_new] = forms.try_emplace(name, variable, trace.depth());
      if (!is_new) form->second.widen(variable);
    }
  }
  // Holes that agree on all paths are one, so that names which were swapped are seen to go
  // together.
  std::vector<std::pair<Column, Expr>> distinct;
  std::map<std::string, std::vector<std::size_t>> holes;
  for (const auto& [name, form] : forms) {
    const std::vector<Type> types = form.hole_types();
    std::vector<Column> columns(types.size(), Column(arrivals.size()));
    for (std::size_t path = 0; path < arrivals.size(); ++path) {
      const auto variable = arrivals[path].variables.find(name);
      if (variable == arrivals[path].variables.end()) continue;
      const auto values = form.holes_of(variable->second);
      for (std::size_t i = 0; i < values.size(); ++i) columns[i][path] = values[i];
    }
    for (const Column& column : columns) {
      const auto same = std::ranges::find(distinct, column, &std::pair<Column, Expr>::first);
      holes[name].push_back(same - distinct.begin());
      if (same != distinct.end()) continue;
      if (const auto choice = as_choice(column, arrivals)) {
        distinct.emplace_back(column, *choice);
        continue;
      }
      const Symbol cell = new_cell(
          name, types[holes[name].size() - 1],
          std::ranges::all_of(column, [](const auto& value) { return value.has_value(); }));
      for (std::size_t path = 0; path < arrivals.size(); ++path) {
        if (column[path]) arrivals[path].body->emplace_back(ir::Store{cell, {}, *column[path]});
      }
      distinct.emplace_back(column, load(cell, {}));
    }
  }
  emit_paths();
  for (auto& [column, value] : distinct) {
    if (value.node().reads_memory || value.node().tree_size > 24) value = trace.let(value);
  }
  Variables result;
  for (const auto& [name, form] : forms) {
    std::vector<Expr> values;
    for (const std::size_t hole : holes[name]) values.push_back(distinct[hole].second);
    result.emplace(name, form.filled(values));
  }
  return result;
}

}  // namespace outboard::array
