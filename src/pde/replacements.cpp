#include "pde/replacements.hpp"

#include <algorithm>

#include "pde/block_store.hpp"
#include "pde/conditions.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace outboard::pde::detail {
namespace {

bool step_alike(const Axis& a, const Axis& b) {
  if (a.kind != Axis::conditional || b.kind != Axis::conditional) return a.kind == b.kind;
  return a.data->factor == b.data->factor && step_alike(*a.data->parent, *b.data->parent);
}

/// What keeps one field from standing in for another, if anything.
const char* mismatch(const Field& old, const Field& replacement) {
  if (old.grid && (!replacement.grid || *old.grid != *replacement.grid)) {
    return "a grid of the same shape, extent, origin and dtype, on the same ranks";
  }
  if (!std::ranges::equal(old.axes, replacement.axes, step_alike)) return "the same dimensions";
  if (old.site != replacement.site) return "the same staggering";
  if ((old.dtype == DType::int32) != (replacement.dtype == DType::int32)) {
    return "integer values just if the other has";
  }
  if (!old.coordinates != !replacement.coordinates) return "points just if the other has";
  return nullptr;
}

bool laid_out_alike(const Field& a, const Field& b) {
  return a.shape == b.shape && a.halo() == b.halo() && a.dtype == b.dtype &&
         a.is_ring == b.is_ring && a.footprint == b.footprint && a.storage == b.storage;
}

}  // namespace

Named named_in(const std::vector<Equation>& equations) {
  Named named;
  const auto add = [&](const FieldPointer& field) {
    if (field && std::ranges::count(named.fields, field) == 0) named.fields.push_back(field);
  };
  const auto note = [&](const Expr& part) {
    if (const auto* element = as<Element>(part)) {
      add(element->field);
      add(element->field->coordinates);
    }
    const auto is_it = [&](const Expr& constant) { return identical(constant, part); };
    if (as<ConstantUse>(part) != nullptr && std::ranges::none_of(named.constants, is_it)) {
      named.constants.push_back(part);
    }
  };
  for (const Equation& equation : equations) {
    for_each_part(formulas_of(equation), note);
  }
  return named;
}

Replacements::Replacements(const std::vector<std::pair<Expr, Expr>>& pairs, const Named& named,
                           const Location& where) {
  for (const auto& pair : pairs) {
    const auto& [old, replacement] = pair;
    const auto* element = as<Element>(old);
    const auto is_old = [&](const Expr& constant) { return identical(constant, pair.first); };
    if (element != nullptr && std::ranges::count(named.fields, element->field) > 0) {
      add(element->field, replacement, where);
    } else if (std::ranges::none_of(named.constants, is_old)) {
      fail(Error::Kind::value, where,
           "apply: {} cannot be replaced, as it is not a field or a constant of this operator.",
           old.str());
    } else if (const auto* other = as<ConstantUse>(replacement)) {
      constants_.emplace_back(as<ConstantUse>(old)->data.get(), other->data->value);
    } else if (const auto number = replacement.number()) {
      constants_.emplace_back(as<ConstantUse>(old)->data.get(), *number);
    } else {
      fail(Error::Kind::type, where,
           "apply: constant {} can be replaced by a number or a constant, but not by {}.",
           in_quotes(old.str()), replacement.str());
    }
  }
  // The first entry for a field wins, so coordinates that were replaced by name stay so.
  for (std::size_t i = 0, given = fields_.size(); i < given; ++i) {
    const auto [old, replacement] = fields_[i];
    if (old->coordinates) fields_.emplace_back(old->coordinates, replacement->coordinates);
  }
}

void Replacements::add(const FieldPointer& old, const Expr& replacement, const Location& where) {
  const auto* element = as<Element>(replacement);
  if (element == nullptr) {
    fail(Error::Kind::type, where, "apply: {} can be replaced by another field, but not by {}.",
         old->title(), replacement.str());
  }
  if (const char* needed = mismatch(*old, *element->field)) {
    fail(Error::Kind::value, where, "apply: {} cannot replace {}.\nIt must have {}.",
         element->field->title(), old->title(), needed);
  }
  if (std::ranges::count(fields_, old, &decltype(fields_)::value_type::first) > 0) {
    fail(Error::Kind::value, where, "apply: {} is replaced twice.", old->title());
  }
  fields_.emplace_back(old, element->field);
}

const FieldPointer& Replacements::operator()(const FieldPointer& field) const {
  const auto found = std::ranges::find(fields_, field, &decltype(fields_)::value_type::first);
  if (found != fields_.end()) return found->second;
  for (const auto& [old, replacement] : fields_) {
    const BlockStore* const from = old->blocks();
    const BlockStore* const to = replacement->blocks();
    if (from == nullptr || to == nullptr) continue;
    if (field == from->staging()) return to->staging();
    const auto* const part = std::ranges::find(from->parts(), field);
    if (part != from->parts().end()) return to->parts()[part - from->parts().begin()];
  }
  return field;  // NOLINT(bugprone-return-const-ref-from-parameter): callers pass stored fields
}

double Replacements::operator()(const ConstantData& constant) const {
  const auto found =
      std::ranges::find(constants_, &constant, &decltype(constants_)::value_type::first);
  return found == constants_.end() ? constant.value : found->second;
}

bool Replacements::keep_program(const Named& named) const {
  return std::ranges::all_of(fields_, [&](const auto& entry) {
    const auto becomes_it = [&](const FieldPointer& field) {
      return (*this)(field) == entry.second;
    };
    return laid_out_alike(*entry.first, *entry.second) &&
           std::ranges::count_if(named.fields, becomes_it) <= 1;
  });
}

Replacements Replacements::constants_only() const {
  Replacements rest;
  rest.constants_ = constants_;
  return rest;
}

}  // namespace outboard::pde::detail
