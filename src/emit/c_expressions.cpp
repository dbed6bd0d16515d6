#include "emit/c_expressions.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "emit/c_text.hpp"
#include "ir/build.hpp"
#include "ir/ops.hpp"
#include "support/error.hpp"
#include "support/join.hpp"

namespace outboard::emit {
namespace {

using namespace ir;

std::string literal(const Value& value, CLibrary& library) {
  if (!is_real(value.type)) {
    if (value.type == Type::u32) return fmt::format("{}U", value.integer);
    if (value.type == Type::u64)
      return fmt::format("{}UL", static_cast<std::uint64_t>(value.integer));
    if (value.type == Type::i32 && value.integer == std::numeric_limits<std::int32_t>::min()) {
      return library.is_for_device() ? "(-2147483647 - 1)" : "(-__INT32_MAX__ - 1)";
    }
    if (value.integer == std::numeric_limits<std::int64_t>::min()) {
      return library.is_for_device() ? "(-9223372036854775807L - 1)" : "(-__INT64_MAX__ - 1)";
    }
    // With a suffix, arithmetic on literals alone is 64-bit too.
    const char* suffix = value.type == Type::i64 ? "L" : "";
    return fmt::format(fmt::runtime(value.integer < 0 ? "({}{})" : "{}{}"), value.integer, suffix);
  }
  if (library.is_for_device()) {
    library.type({value.type});  // which the device may lack
    if (!std::isfinite(value.real)) return library.from_bits(value);
  }
  const char* suffix = value.type == Type::f32 ? "f" : "";
  std::string digits;
  if (std::isnan(value.real)) {
    digits = fmt::format("__builtin_nan{}(\"\")", suffix);
  } else if (std::isinf(value.real)) {
    digits = fmt::format("__builtin_inf{}()", suffix);
  } else {
    const double size = std::abs(value.real);
    digits = value.type == Type::f32 ? fmt::format("{}", static_cast<float>(size))
                                     : fmt::format("{}", size);
    digits += (digits.find_first_of(".e") == std::string::npos ? ".0" : "") + std::string(suffix);
  }
  return std::signbit(value.real) ? "(-" + digits + ")" : digits;
}

/// Whether C would take that operand of a sum first, with or without its parentheses.
bool binds_first(const Op& outer, std::size_t position) {
  const auto is_sum = [](OpCode code) { return code == OpCode::add || code == OpCode::sub; };
  const auto* inner = outer.operands[position].as<Op>();
  return is_sum(outer.code) && inner != nullptr &&
         (inner->code == OpCode::mul || (position == 0 && is_sum(inner->code)));
}

}  // namespace

CExpressions::CExpressions(CFile& file, const VectorContext* vector, std::span<const Expr> roots)
    : file_(file), vector_(vector), uses_(count_uses(roots)) {}

bool CExpressions::varies(const Expr& expr) const {
  return vector_ != nullptr && vector_->variation.varies(expr);
}

CType CExpressions::type_of(const Expr& expr) const {
  return {expr.type(), varies(expr) ? vector_->lanes.count : 1};
}

std::string CExpressions::operator()(const Expr& expr) {
  if (const auto found = named_.find(expr); found != named_.end()) return found->second;
  const auto uses = uses_.find(expr);
  const bool shared = uses != uses_.end() && uses->second > 1 && expr.node().tree_size > 12;
  std::string text = spell(expr);
  if (!shared && expr.node().depth % 48 != 0) return text;
  const std::string name = file_.names.fresh("part");
  file_.out.line("const {} {} = {};", file_.library.type(type_of(expr)), name, bare(text));
  return named_[expr] = name;
}

std::string CExpressions::in_all_lanes(const Expr& expr) {
  std::string text = (*this)(expr);
  if (vector_ == nullptr || varies(expr)) return text;
  return fmt::format("{}({})", file_.library.broadcast({expr.type(), vector_->lanes.count}), text);
}

std::string CExpressions::spell(const Expr& expr) {
  if (const auto* number = expr.as<Const>()) return literal(number->value, file_.library);
  const CType type = type_of(expr);
  if (const auto slope = type.lanes > 1 ? vector_->variation.slope(expr) : std::nullopt) {
    const std::string first = spell_scalar(file_, expr);
    return fmt::format("{}({}, {})", file_.library.ramp(type.lanes), first,
                       spell_scalar(file_, *slope));
  }
  if (const auto* var = expr.as<Var>()) return file_.name_of(var->symbol);
  if (const auto* read = expr.as<Load>()) {
    if (type.lanes == 1 || is_whole_local(read->buffer, read->indices))
      return element(read->buffer, read->indices);
    if (type.element != Type::boolean) return vector_load(*read, type);
    const CType bytes{Type::u8, type.lanes};
    const std::string loaded = vector_load(*read, bytes);
    return fmt::format("{}({})", file_.library.conversion(bytes, Type::boolean), loaded);
  }
  require(expr.as<Op>() != nullptr, "a reduction reached the emitter");
  return operation(expr, *expr.as<Op>());
}

std::string CExpressions::operation(const Expr& expr, const Op& applied) {
  CLibrary& library = file_.library;
  const CType result = type_of(expr);
  const CType operand{applied.operands.back().type(), result.lanes};
  if (const auto text = by_constant(applied, result)) return *text;
  std::vector<std::string> in;
  for (const Expr& each : applied.operands) {
    in.push_back(result.lanes > 1 ? in_all_lanes(each) : (*this)(each));
  }
  if (applied.code == OpCode::cast) {
    return result.lanes == 1
               ? fmt::format("(({}){})", library.type(result), in[0])
               : fmt::format("{}({})", library.conversion(operand, result.element), in[0]);
  }
  if (result.lanes > 1 && has_vector_maths(applied.code) && !vector_->mask.empty()) {
    // What idle lanes hold could send the library down its slow paths.
    const std::string choose = library.operation(OpCode::select, operand);
    const std::string spread = library.broadcast(operand);
    const char* usual = applied.code == OpCode::acosh ? "2" : "0.5";
    for (std::string& text : in) {
      text = fmt::format("{}({}, {}, {}({}))", choose, vector_->mask, text, spread, usual);
    }
  }
  const OpInfo& row = info(applied.code);
  if (!library.is_infix(applied.code, operand)) {
    return fmt::format("{}({})", library.operation(applied.code, operand), join(in, ", ", bare));
  }
  for (std::size_t i = 0; i < in.size(); ++i) {
    if (binds_first(applied, i)) in[i] = bare(in[i]);
  }
  std::string text = in.size() == 1 ? fmt::format("({}{})", row.c.infix, in[0])
                                    : fmt::format("({} {} {})", in[0], row.c.infix, in[1]);
  // C computes on narrow scalars as ints.
  const bool is_narrow = result.lanes == 1 && is_integer(result.element) && result.bytes() < 4;
  return is_narrow ? fmt::format("(({}){})", library.type(result), text) : text;
}

/// A vector divided or shifted by a constant, which the C compiler can do without dividing. A
/// kernel's compiler needs the same help with rounding down by a power of two.
std::optional<std::string> CExpressions::by_constant(const Op& applied, CType type) {
  if (info(applied.code).signature != Signature::integer) return std::nullopt;
  const std::int64_t b = applied.operands.back().as_integer().value_or(0);
  if (b <= 0) return std::nullopt;
  const int bits = 8 * info(type.element).bytes;
  const bool is_power = std::has_single_bit(static_cast<std::uint64_t>(b));
  if (type.lanes == 1) {
    const bool floors = applied.code == OpCode::floor_div || applied.code == OpCode::floor_mod;
    if (!file_.library.is_for_device() || !floors || !is_power) return std::nullopt;
    const bool divides = applied.code == OpCode::floor_div;
    const std::string a = (*this)(applied.operands[0]);
    return fmt::format("(({})({} {} {}))", file_.library.type(type), a, divides ? ">>" : "&",
                       divides ? std::countr_zero(static_cast<std::uint64_t>(b)) : b - 1);
  }
  // A negative remainder's sign fills `r >> bits - 1`, which an unsigned type does not need.
  const std::string borrow = is_signed(type.element) ? fmt::format("(r >> {})", bits - 1) : "0";
  std::string formula;
  switch (applied.code) {
    case OpCode::shift_left: formula = b < bits ? "a << B" : ""; break;
    case OpCode::shift_right: formula = b < bits ? "a >> B" : ""; break;
    case OpCode::trunc_div: formula = "a / B"; break;
    case OpCode::trunc_mod: formula = "a % B"; break;
    case OpCode::floor_div:
      formula = is_power ? fmt::format("a >> {}", std::countr_zero(static_cast<std::uint64_t>(b)))
                         : "T q = a / B; T r = a - q * B; q + " + borrow;
      break;
    case OpCode::floor_mod:
      formula = is_power ? fmt::format("a & {}", b - 1) : "T r = a % B; r + (" + borrow + " & B)";
      break;
    default: break;
  }
  if (formula.empty()) return std::nullopt;
  const std::string name = file_.library.type(type);
  return fmt::format("({{ {} a = {}; {}; }})", name, (*this)(applied.operands[0]),
                     replaced(replaced(formula, "B", std::to_string(b)), "T", name));
}

std::string CExpressions::vector_load(const Load& load, CType type) {
  if (vector_->lanes.masked) return aligned_load(load, type);
  CLibrary& library = file_.library;
  const Buffer& buffer = file_.buffers.at(load.buffer);
  const auto stride = stride_of(load.buffer, load.indices);
  const std::string bits = vector_->running_bits();
  if (stride == Expr(1)) {
    const std::string first = element(load.buffer, load.indices);
    if (vector_->bits.empty())
      return fmt::format("(*({} *)&{})", library.unaligned_type(type), first);
    return fmt::format("{}((void *)&{}, {})", library.masked_load(type), first, bits);
  }
  if (stride && is_half_of_pair(vector_->variation, buffer, load.indices)) {
    std::vector<Expr> start = load.indices;
    const auto half = static_cast<int>(*std::exchange(start.back(), 0).as_integer());
    const std::string first = element(load.buffer, start);
    if (half == 0 || half == 1)
      return fmt::format("{}((void *)&{}, {})", library.pair_load(type, half), first, bits);
  }
  const std::string place = scattered(load.buffer, load.indices);
  return fmt::format(
      "{}({}, {})",
      stride ? library.strided_load(type, stride->as_integer()) : library.gather(type), place,
      bits);
}

std::string CExpressions::aligned_load(const Load& load, CType type) {
  const auto at = [&](std::int64_t move, const std::string& as) {
    std::vector<Expr> indices = load.indices;
    indices.back() = indices.back() + move;
    return fmt::format("(*({} *)&{})", as, element(load.buffer, indices));
  };
  const int past = static_cast<int>(split_offset(load.indices.back()).offset & (type.lanes - 1));
  if (past == 0) return at(0, file_.library.type(type));
  if (!vector_->lanes.shuffled) return at(0, file_.library.unaligned_type(type));
  const std::string shift = file_.library.shift(type, past);
  const std::string low = at(-past, file_.library.type(type));
  return fmt::format("{}({}, {})", shift, low, at(type.lanes - past, file_.library.type(type)));
}

void CExpressions::store(const Symbol& buffer, const std::vector<Expr>& indices,
                         std::string value) {
  CLibrary& library = file_.library;
  CType type{buffer.type(), vector_->lanes.count};
  if (type.element == Type::boolean) {
    value = fmt::format("{}({})", library.conversion(type, Type::u8), value);
    type.element = Type::u8;
  }
  const auto stride = stride_of(buffer, indices);
  if (stride == Expr(1)) {
    const std::string first = element(buffer, indices);
    if (vector_->bits.empty())
      return file_.out.line("*({} *)&{} = {};", library.unaligned_type(type), first, value);
    return file_.out.line("{}((void *)&{}, {}, {});", library.masked_store(type), first, value,
                          vector_->bits);
  }
  const std::string place = scattered(buffer, indices);
  file_.out.line("{}({}, {}, {});",
                 stride ? library.strided_store(type, stride->as_integer()) : library.scatter(type),
                 place, value, vector_->running_bits());
}

bool CExpressions::is_whole_local(const Symbol& buffer, const std::vector<Expr>& indices) const {
  return vector_->variation.is_local(buffer) &&
         std::ranges::none_of(indices, [&](const Expr& index) { return varies(index); });
}

std::optional<Expr> CExpressions::stride_of(const Symbol& buffer,
                                            const std::vector<Expr>& indices) const {
  if (vector_->variation.varies(buffer)) return std::nullopt;
  return vector_->variation.stride(file_.buffers.at(buffer), indices);
}

std::string CExpressions::scattered(const Symbol& buffer, const std::vector<Expr>& indices) {
  if (const auto stride = stride_of(buffer, indices)) {
    const std::string first = element(buffer, indices);
    return fmt::format("(void *)&{}, {}", first, spell_scalar(file_, *stride));
  }
  const std::vector<Expr> steps = strides(file_.buffers.at(buffer));
  std::vector<Expr> base = indices;
  Expr offsets = 0;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (varies(indices[axis])) offsets = offsets + std::exchange(base[axis], 0) * steps[axis];
  }
  const std::string first = element(buffer, base);
  if (vector_->variation.varies(buffer)) {
    // It is a local array of vectors.
    const int lanes = vector_->lanes.count;
    return fmt::format("(void *)&{}, {} * {} + {}(0, 1)", first, in_all_lanes(offsets), lanes,
                       file_.library.ramp(lanes));
  }
  return fmt::format("(void *)&{}, {}", first, in_all_lanes(offsets));
}

std::string CExpressions::element(const Symbol& buffer, const std::vector<Expr>& indices) {
  const std::string name = file_.name_of(buffer);
  if (indices.empty()) return name + "[0]";
  if (file_.library.is_for_device()) return device_element(buffer, indices);
  // The row's address is written apart from the place in it, so that it leaves the inner loop.
  // A constant offset goes last, so that neighbouring rows are seen to share that address.
  const std::vector<Expr> steps = strides(file_.buffers.at(buffer));
  Expr row = 0;
  Expr offset = 0;
  for (std::size_t axis = 0; axis + 1 < indices.size(); ++axis) {
    const auto [base, constant] = split_offset(indices[axis]);
    row = row + base * steps[axis];
    offset = offset + constant * steps[axis];
  }
  Expr column = indices.back() * steps.back();
  Expr& with_offset = offset.as_integer() ? column : row;
  with_offset = with_offset + offset;
  CExpressions first_lane(file_, nullptr, std::vector{row, column});
  if (row == Expr(0)) return fmt::format("{}[{}]", name, bare(first_lane(column)));
  const std::string row_text = first_lane(row);
  return fmt::format("({} + {})[{}]", name, row_text, bare(first_lane(column)));
}

std::string spell_scalar(CFile& file, const Expr& expr) {
  return CExpressions(file, nullptr, {&expr, 1})(expr);
}

std::string evaluate_once(CFile& file, const Expr& index, const std::string& hint) {
  std::string text = spell_scalar(file, index);
  if (index.as<Const>() != nullptr || index.as<Var>() != nullptr) return text;
  std::string name = file.names.fresh(hint);
  file.out.line("const int64_t {} = {};", name, bare(text));
  return name;
}

std::string integer_array(CFile& file, const std::vector<Expr>& values) {
  return array_of("const int64_t", values, [&](const Expr& e) { return spell_scalar(file, e); });
}

std::string scalar_array(CFile& file, const std::vector<Expr>& values) {
  return array_of("const ob_scalar", values, [&](const Expr& value) {
    return fmt::format("{{.{} = {}}}", is_real(value.type()) ? "real" : "integer",
                       spell_scalar(file, value));
  });
}

std::string typed_values(CFile& file, const std::vector<Expr>& values) {
  const std::string types = array_of("const uint8_t", values, [](const Expr& value) {
    return std::to_string(static_cast<int>(value.type()));
  });
  return fmt::format("{}, {}, {}", values.size(), types, scalar_array(file, values));
}

std::string Bounds::head(std::int64_t step) const {
  return fmt::format("for (int64_t {0} = {1}; {0} < {2}; {0} += {3})", var, begin, end, step);
}

Bounds bounds(CFile& file, const Range& range) {
  const std::string& name = range.var.name();
  return {file.names(range.var), evaluate_once(file, range.begin, name + "_begin"),
          evaluate_once(file, range.end, name + "_end")};
}

Expr stored_value(const Store& store) {
  if (!store.accumulate) return store.value;
  return op(*store.accumulate, {load(store.buffer, store.indices), store.value});
}

std::string failure_of(const Check& check, const std::vector<std::string>& values) {
  return fmt::format("runtime->fail(runtime->context, {}, {}, {}, {})",
                     static_cast<int>(check.kind), string_literal(check.message), values.size(),
                     values.empty() ? "0" : "(const int64_t[]){" + join(values, ", ") + "}");
}

}  // namespace outboard::emit
