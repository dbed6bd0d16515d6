#include "array/form.hpp"

#include <algorithm>
#include <ranges>

#include "array/facts.hpp"
#include "array/trace.hpp"
#include "ir/build.hpp"
#include "outboard/array/elementwise.hpp"
#include "support/error.hpp"

namespace outboard::array {

using ir::Expr;
using ir::Type;

namespace {

Expr blank(std::size_t number) {
  static const auto* const blanks = new ir::Symbol("blank", Type::i64);
  return load(*blanks, {static_cast<std::int64_t>(number)});
}

/// A home's indices with blanks for all that does not move along an axis, and what fills them.
std::pair<Place, std::vector<Expr>> taken_apart(const Home& home) {
  std::vector<Expr> parts;
  const ir::ExprFunction skeleton = [&](const Expr& node) {
    if (!moves(node)) {
      parts.push_back(node);
      return blank(parts.size() - 1);
    }
    std::vector<Expr> operands = children(node);
    for (Expr& operand : operands) operand = skeleton(operand);
    return with_children(node, std::move(operands));
  };
  Place indices;
  for (const Expr& index : home.indices) {
    analysis::Sum moving = Trace::current().prover.ordered_sum(index);
    analysis::Sum offset = moving;
    std::erase_if(offset.terms, [](const auto& term) { return moves(term.first); });
    moving = plus(moving, -1, offset);
    const Expr steps = moving.terms.empty() ? 0 : skeleton(to_index(moving));
    indices.push_back(steps + skeleton(to_index(offset)));
  }
  return {std::move(indices), std::move(parts)};
}

std::vector<Expr> parts_of(const Number& number) {
  return number.imaginary ? std::vector{number.real, *number.imaginary} : std::vector{number.real};
}

const Value* value_in(const Variable& variable) {
  const auto* array = std::get_if<Array>(&variable);
  return array != nullptr ? array->value().get() : nullptr;
}

std::string described(const Value* value, std::size_t axes) {
  if (value == nullptr) return "something that is neither a number nor an array";
  if (value->is_scalar) return "a number";
  return fmt::format("a {} array with {} ax{}s", name_of(value->dtype), axes,
                     axes == 1 ? 'i' : 'e');
}

/// The type that holds both numbers.
Value promoted(const Value& a, const Value& b) {
  const auto zero = [](const Value& like) {
    const Number number = convert(Number(0), like.dtype);
    return make({.dtype = like.dtype, .number = number, .is_scalar = true, .weak = like.weak});
  };
  const bool alike = a.dtype == b.dtype;
  return {.dtype = alike ? a.dtype : result_type({zero(a), zero(b)}),
          .is_scalar = true,
          .weak = a.weak && b.weak};
}

bool is_exact_as(const Expr& number, DType dtype) {
  const Type type = type_of(dtype);
  if (number.type() == type || type == Type::f64 || number.type() == Type::boolean) return true;
  if (is_real(number.type()) == is_real(type) && info(type).bytes > info(number.type()).bytes)
    return true;
  return number.as<ir::Const>() != nullptr &&
         exact_value(convert(number, dtype).real) == exact_value(number);
}

Variables with_storages(const Variables& variables,
                        const std::function<std::shared_ptr<Storage>(Storage&)>& reference) {
  Variables result = variables;
  for (auto& [name, variable] : result) {
    const Value* old = value_in(variable);
    if (old == nullptr) continue;
    Value value = *old;
    for (Home& home : value.homes) home.storage = reference(*home.storage);
    variable.emplace<Array>(std::make_shared<const Value>(std::move(value)));
  }
  return result;
}

}  // namespace

Form::Form(const Variable& first, int depth) : depth_(depth) {
  const Value* value = value_in(first);
  if (value == nullptr) {
    fixed_ = first;
    return;
  }
  kind_ = {.dtype = value->dtype,
           .is_scalar = value->is_scalar,
           .weak = value->weak,
           .writable = value->writable};
  own_ = parts_from(value->number ? parts_of(*value->number) : value->shape);
  widen_homes(*value);
}

void Form::make_number_vary() {
  for (Part& part : own_) part.varies |= kind_.is_scalar;
}

std::vector<Form::Part> Form::parts_from(const std::vector<Expr>& values) const {
  std::vector<Part> parts;
  for (const Expr& value : values)
    parts.push_back({value, !Trace::current().is_visible(value, depth_)});
  return parts;
}

std::size_t Form::lodging_of(const Storage* storage, const Place& skeleton) const {
  const auto same = [&](const Lodging& l) {
    return l.storage == storage && l.skeleton == skeleton;
  };
  return std::ranges::find_if(lodgings_, same) - lodgings_.begin();
}

bool Form::suits(const Variable& variable) const {
  const Value* value = value_in(variable);
  if (fixed_ || value == nullptr) {
    if (!fixed_ || fixed_->index() != variable.index()) return false;
    const auto* token = std::get_if<Token>(&variable);
    return token == nullptr || *token == std::get<Token>(*fixed_);
  }
  if (value->is_scalar != kind_.is_scalar) return false;
  if (value->is_scalar) {
    const Value both = promoted(kind_, *value);
    const auto is = [&](const Value& one) {
      return one.dtype == both.dtype && one.weak == both.weak;
    };
    return (is(*value) && is_exact_as(own_[0].value, both.dtype)) ||
           (is(kind_) && value->weak && is_exact_as(value->number->real, both.dtype));
  }
  if (value->dtype != kind_.dtype || value->shape.size() != own_.size() ||
      value->writable != kind_.writable) {
    return false;
  }
  const Home& home = value->homes[0];
  return lodgings_.size() > 1 ||
         (value->homes.size() == 1 && lodging_of(home.storage.get(), taken_apart(home).first) == 0);
}

bool Form::widen(const Variable& variable) {
  if (fixed_ && (std::holds_alternative<Conflict>(*fixed_) || suits(variable))) return false;
  const Value* value = value_in(variable);
  if (!fixed_ && value != nullptr && value->is_scalar == kind_.is_scalar) {
    if (value->is_scalar) return widen_number(*value);
    if (value->dtype == kind_.dtype && value->shape.size() == own_.size()) {
      kind_.writable &= value->writable;
      const bool reshaped = widen_parts(own_, value->shape);
      return widen_homes(*value) || reshaped;
    }
  }
  const std::string reason =
      fixed_ && value == nullptr
          ? "different things on different paths, and they are not numbers or arrays"
          : fmt::format("{} on one path and {} on another",
                        described(fixed_ ? nullptr : &kind_, own_.size()),
                        described(value, value != nullptr ? value->shape.size() : 0));
  fixed_ = std::holds_alternative<Conflict>(variable) ? variable : Conflict{reason};
  own_.clear();
  lodgings_.clear();
  return true;
}

bool Form::widen_parts(std::vector<Part>& parts, const std::vector<Expr>& values) {
  bool changed = false;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].varies || parts[i].value == values[i]) continue;
    changed = parts[i].varies = true;
  }
  return changed;
}

bool Form::widen_number(const Value& value) {
  const Value both = promoted(kind_, value);
  const bool retyped = both.dtype != kind_.dtype || both.weak != kind_.weak;
  if (retyped) {
    const Number old = own_.size() == 2 ? Number(own_[0].value, own_[1].value) : own_[0].value;
    const bool varied = std::ranges::any_of(own_, &Part::varies);
    own_ = parts_from(parts_of(convert(old, both.dtype)));
    kind_ = both;
    if (varied) make_number_vary();
  }
  return widen_parts(own_, parts_of(convert(*value.number, kind_.dtype))) || retyped;
}

bool Form::widen_homes(const Value& value) {
  bool changed = false;
  for (const Home& home : value.homes) {
    auto [skeleton, parts] = taken_apart(home);
    const std::size_t known = lodging_of(home.storage.get(), skeleton);
    if (known < lodgings_.size()) {
      changed |= widen_parts(lodgings_[known].parts, parts);
    } else {
      lodgings_.push_back({home.storage.get(), std::move(skeleton), parts_from(parts)});
      changed = true;
    }
  }
  return changed;
}

std::vector<Type> Form::hole_types() const {
  std::vector<Type> types;
  const auto add = [&](const std::vector<Part>& parts) {
    for (const Part& part : parts) {
      if (part.varies) types.push_back(part.value.type());
    }
  };
  add(own_);
  for (const Lodging& lodging : lodgings_) add(lodging.parts);
  if (lodgings_.size() > 1) types.push_back(Type::i64);
  return types;
}

std::vector<std::optional<Expr>> Form::holes_of(const Variable& variable) const {
  std::vector<std::optional<Expr>> holes;
  if (fixed_) return holes;
  const Value& value = *value_in(variable);
  const auto own = value.number ? parts_of(convert(*value.number, kind_.dtype)) : value.shape;
  for (std::size_t i = 0; i < own_.size(); ++i) {
    if (own_[i].varies) holes.emplace_back(own[i]);
  }
  std::vector<std::vector<std::optional<Expr>>> parts;
  for (const Lodging& lodging : lodgings_) parts.emplace_back(lodging.parts.size());
  std::optional<Expr> choice;
  for (const Home& home : std::views::reverse(value.homes)) {
    const auto prefer = [&](std::optional<Expr>& later, const Expr& mine) {
      later = later ? select(home.condition, mine, *later) : mine;
    };
    const auto [skeleton, given] = taken_apart(home);
    const std::size_t which = lodging_of(home.storage.get(), skeleton);
    for (std::size_t i = 0; i < given.size(); ++i) prefer(parts.at(which)[i], given[i]);
    prefer(choice, static_cast<std::int64_t>(which));
  }
  for (std::size_t which = 0; which < parts.size(); ++which) {
    for (std::size_t i = 0; i < parts[which].size(); ++i) {
      if (lodgings_[which].parts[i].varies) holes.push_back(parts[which][i]);
    }
  }
  if (lodgings_.size() > 1) holes.push_back(choice);
  return holes;
}

Variable Form::filled(std::span<const Expr> holes) const {
  if (fixed_) return *fixed_;
  auto next = holes.begin();
  const auto take = [&](const Part& part) { return part.varies ? *next++ : part.value; };
  Value value = kind_;
  for (const Part& part : own_) {
    value.shape.push_back(take(part));
    if (part.varies && !value.is_scalar)
      Trace::current().prover.add_fact(at_most(0, value.shape.back()));
  }
  if (value.is_scalar) {
    const Shape parts = std::exchange(value.shape, {});
    value.number = parts.size() == 2 ? Number(parts[0], parts[1]) : parts[0];
  }
  for (const Lodging& lodging : lodgings_) {
    ir::Substitution blanks;
    for (const Part& part : lodging.parts) blanks.emplace(blank(blanks.size()), take(part));
    const bool is_last = &lodging == &lodgings_.back();
    Home home{is_last ? ir::boolean(true) : equal(holes.back(), std::ssize(value.homes)),
              lodging.storage->shared_from_this(),
              {}};
    for (const Expr& index : lodging.skeleton)
      home.indices.push_back(simplify(substitute(index, blanks)));
    if (home.condition != ir::boolean(false)) value.homes.push_back(std::move(home));
  }
  return make(std::move(value));
}

Variables detached(const Variables& variables) {
  return with_storages(variables, [](Storage& storage) {
    Trace::current().use(storage.shared_from_this());
    return std::shared_ptr<Storage>(std::shared_ptr<void>(), &storage);
  });
}

Variables attached(const Variables& variables) {
  return with_storages(variables, [](Storage& storage) { return storage.shared_from_this(); });
}

}  // namespace outboard::array
