#include "program/rewrites.hpp"

#include <algorithm>
#include <cmath>
#include "ir/symbols.hpp"
#include "program/loop_rewrites.hpp"
#include "program/sites.hpp"
#include "support/text.hpp"
#include "transform/permute_layout.hpp"
#include "transform/propagate_constants.hpp"
#include "transform/relocate.hpp"
#include "transform/simplify_control.hpp"

namespace outboard::program {

using namespace ir;

using transform::Outcome;
using transform::Refusal;
using transform::refuse;

namespace {

using Kind = compile::Hypothesis::Kind;

Outcome<Draft> permute(Draft draft, const Symbol& array, const RewriteOptions& options) {
  const Buffer buffer = all_buffers(draft.program).at(array);
  std::vector<std::size_t> order(options.order.begin(), options.order.end());
  if (order.empty()) {
    order = transform::same_order(buffer.shape.size());
    std::reverse(order.begin() + (buffer.layout.ring ? 1 : 0), order.end());
  }
  const Outcome<ir::Program> permuted = transform::permute_layout(draft.program, array, order);
  if (!permuted) return permuted.refusal();
  draft.program = *permuted;
  for (const Place& place : array_sites(draft.program)) {
    if (place.symbol.name() == array.name()) draft.directions.laid_out.push_back(place.symbol);
  }
  return draft;
}

Outcome<Draft> simplify(Draft draft, const Symbol& /*none*/, const RewriteOptions& /*none*/) {
  draft.program = transform::simplify_control(draft.program);
  return draft;
}

Outcome<Draft> propagate(Draft draft, const Symbol& /*none*/, const RewriteOptions& /*none*/) {
  draft.program = transform::propagate_constants(draft.program);
  return draft;
}

Outcome<Symbol> symbol_at(const ir::Program& program, const Rewrite& row, const Site& site) {
  if (row.takes == Rewrite::Takes::loop) return find_loop_site(program, site);
  if (row.takes == Rewrite::Takes::array) return find_named(array_sites(program), site, "an array");
  if (site == Site{}) return Symbol("program", Type::i64);
  return refuse("it is for the whole program, and takes no site");
}

}  // namespace

std::span<const Rewrite> rewrite_table() {
  using enum Rewrite::Takes;
  static const std::vector<Rewrite> table{
      {"parallelize", loop, "", loops::parallelize},
      {"fuse", loop, "", loops::fuse},
      {"split", loop, "at", loops::split},
      {"tile", loop, "sizes", loops::tile},
      {"time_tile", loop, "sizes", loops::time_tile},
      {"interchange", loop, "", loops::interchange},
      {"collapse", loop, "", loops::collapse},
      {"unroll", loop, "factor", loops::unroll},
      {"vectorize", loop, "", loops::vectorize},
      {"stage", loop, "array", loops::stage},
      {"privatize", loop, "array", loops::privatize},
      {"offload", loop, "device", loops::offload},
      {"hoist_conditions", loop, "", loops::hoist_conditions},
      {"sink_conditions", loop, "", loops::sink_conditions},
      {"hoist_checks", loop, "", loops::hoist_checks},
      {"permute_layout", array, "order", permute},
      {"split_records", array, "", nullptr, Kind::record},
      {"narrow_tables", array, "", nullptr, Kind::narrow},
      {"fold_uniform", array, "", nullptr, Kind::uniform},
      {"specialize", number, "values", nullptr, Kind::value},
      {"propagate_constants", program, "", propagate},
      {"simplify_control", program, "", simplify},
  };
  return table;
}

const Rewrite& find_rewrite(std::string_view name) {
  std::string names;
  for (const Rewrite& row : rewrite_table()) {
    if (row.name == name) return row;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", row.name);
  }
  fail(Error::Kind::value, {}, "there is no rewrite {}.\nThe rewrites are {}.", in_quotes(name),
       names);
}

std::optional<Refusal> refuse_options(const Step& step) {
  const std::string_view own = find_rewrite(step.rewrite).option;
  const auto& [sizes, order, values, factor, at, array, device] = step.options;
  const std::array<std::pair<std::string_view, bool>, 7> given{{{"sizes", !sizes.empty()},
                                                                {"order", !order.empty()},
                                                                {"values", !values.empty()},
                                                                {"factor", factor.has_value()},
                                                                {"at", at.has_value()},
                                                                {"array", !array.empty()},
                                                                {"device", !device.empty()}}};
  for (const auto& [name, is_given] : given) {
    if (is_given && name != own)
      return refuse("it has no option {}{}{}", name, own.empty() ? "" : ", only ", own);
  }
  constexpr std::int64_t most = 1 << 30;
  for (const std::int64_t size : sizes) {
    if (size < 1 || size > most)
      return refuse("a size is {}, but must be from 1 to {}", size, most);
  }
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    return refuse("the values must be finite");
  return std::nullopt;
}

Outcome<Draft> take_step(const Draft& draft, const Step& step) {
  const Rewrite& row = find_rewrite(step.rewrite);
  const Outcome<Symbol> symbol = symbol_at(draft.program, row, step.site);
  if (!symbol) return symbol.refusal();
  const Outcome<Draft> result = row.action(draft, *symbol, step.options);
  return result ? loops::with_wishes_kept(*result) : result;
}

}  // namespace outboard::program
