// The part of `CLibrary` that moves vectors to and from memory.

#include <ranges>

#include "emit/c_library.hpp"
#include "emit/c_text.hpp"
#include "support/join.hpp"

namespace outboard::emit {
namespace {

using namespace ir;

/// AVX-512's masked move, where `verb` is "load" or "store".
std::string x86_move(std::string_view verb, CType vector) {
  const int bytes = info(vector.element).bytes;
  const char* kind = bytes == 1 ? "dquqi" : bytes == 2 ? "dquhi" : bytes == 4 ? "dqusi" : "dqudi";
  if (is_real(vector.element)) kind = bytes == 4 ? "ups" : "upd";
  return fmt::format("__builtin_ia32_{}{}{}_mask", verb, kind, 8 * vector.bytes());
}

/// `whole` if every lane's bit is set, as is usual, and `partial` otherwise.
std::string usually(CType vector, std::string_view whole, std::string_view partial) {
  return fmt::format("if (__builtin_expect(bits == {}, 1)) {{ {} }}\n  else {{ {} }}",
                     vector.all_bits(), whole, partial);
}

/// `action` for each lane, with its number in place of `#`.
std::string every_lane(CType vector, std::string_view action, std::string_view separator) {
  return join(std::views::iota(0, vector.lanes), separator,
              [&](int i) { return replaced(action, "#", std::to_string(i)); });
}

std::string set_lanes(CType vector, std::string_view action) {
  return fmt::format("for (int i = 0; i < {}; ++i) if (bits >> i & 1) {}", vector.lanes,
                     replaced(action, "#", "i"));
}

std::string load_set_lanes(CType vector, std::string_view name, std::string_view element) {
  return fmt::format("{} a = {{0}}; {} return a;", name,
                     set_lanes(vector, fmt::format("a[#] = {};", element)));
}

/// The lanes come from a copy, as picking them by a variable would keep `a` itself in memory.
std::string store_set_lanes(CType vector, std::string_view name, std::string_view element) {
  return fmt::format("{} copy = a; {}", name,
                     set_lanes(vector, fmt::format("{} = copy[#];", element)));
}

std::string stride_suffix(std::optional<std::int64_t> stride) {
  return stride == -1 ? "backward" : stride == 2 ? "alternate" : "strided";
}

}  // namespace

std::string CLibrary::masked_load(CType vector) {
  const std::string name = type(vector);
  const std::string element = type(vector.scalar());
  Alternatives code_for;
  if (vector.bytes() < 16) {
    const CType padded = vector.with_lanes(16 / info(vector.element).bytes);
    code_for.add("defined(OB_BITS)",
                 fmt::format("return {};",
                             resized(masked_load(padded) + "(p, bits)", padded, vector.lanes)));
  } else if (vector.bytes() <= 64) {
    code_for.add("defined(OB_BITS)",
                 fmt::format("return ({}){}((const void *)p, ({}){{0}}, bits);", name,
                             x86_move("load", vector),
                             is_real(vector.element) ? name : builtin_type(vector)));
  }
  const std::string portable =
      usually(vector, fmt::format("return *({} *)p;", unaligned_type(vector)),
              load_set_lanes(vector, name, "p[#]"));
  return function("ob_load_" + vector.str(), name,
                  fmt::format("const {} *p, unsigned bits", element), code_for.otherwise(portable));
}

std::string CLibrary::masked_store(CType vector) {
  const std::string name = type(vector);
  Alternatives code_for;
  if (vector.bytes() < 16) {
    const int count = 16 / info(vector.element).bytes;
    const std::string padded = masked_store(vector.with_lanes(count));
    code_for.add("defined(OB_BITS)",
                 fmt::format("{}(p, {}, bits);", padded, resized("a", vector, count)));
  } else if (vector.bytes() <= 64) {
    code_for.add("defined(OB_BITS)",
                 fmt::format("{}((void *)p, ({})a, bits);", x86_move("store", vector),
                             is_real(vector.element) ? name : builtin_type(vector)));
  }
  const std::string portable = usually(vector, fmt::format("*({} *)p = a;", unaligned_type(vector)),
                                       store_set_lanes(vector, name, "p[#]"));
  return function("ob_store_" + vector.str(), "void",
                  fmt::format("{} *p, {} a, unsigned bits", type(vector.scalar()), name),
                  code_for.otherwise(portable));
}

std::string CLibrary::strided_load(CType vector, std::optional<std::int64_t> known_stride) {
  const std::string name = type(vector);
  const int last = vector.lanes - 1;
  std::string whole = fmt::format("({}){{{}}}", name, every_lane(vector, "p[# * stride]", ", "));
  if (known_stride == -1) {
    const std::string reverse = shuffle(vector, vector.lanes, [&](int i) { return last - i; });
    whole = fmt::format("{0}(*({1} *)(p - {2}), ({3}){{0}})", reverse, unaligned_type(vector), last,
                        name);
  } else if (known_stride == 2) {
    // The two vectors overlap, so that the second ends at the last lane's element.
    const std::string evens =
        shuffle(vector, vector.lanes, [&](int i) { return 2 * i + (2 * i > last ? 1 : 0); });
    whole = fmt::format("{0}(*({1} *)p, *({1} *)(p + {2}))", evens, unaligned_type(vector), last);
  }
  const std::string gathered = gather(vector);
  const std::string partial =
      fmt::format("return {}(p, {}(0, stride), bits);", gathered, ramp(vector.lanes));
  return function(fmt::format("ob_load_{}_{}", stride_suffix(known_stride), vector.str()), name,
                  fmt::format("const {} *p, int64_t stride, unsigned bits", type(vector.scalar())),
                  "  " + usually(vector, "return " + whole + ";", partial));
}

std::string CLibrary::strided_store(CType vector, std::optional<std::int64_t> known_stride) {
  const std::string name = type(vector);
  const int last = vector.lanes - 1;
  std::string whole = every_lane(vector, "p[# * stride] = a[#];", " ");
  if (known_stride == -1) {
    const std::string reverse = shuffle(vector, vector.lanes, [&](int i) { return last - i; });
    whole = fmt::format("*({} *)(p - {}) = {}(a, a);", unaligned_type(vector), last, reverse);
  }
  return function(
      fmt::format("ob_store_{}_{}", stride_suffix(known_stride), vector.str()), "void",
      fmt::format("{} *p, int64_t stride, {} a, unsigned bits", type(vector.scalar()), name),
      "  " + usually(vector, whole, store_set_lanes(vector, name, "p[# * stride]")));
}

std::string CLibrary::pair_load(CType vector, int half) {
  const std::string name = type(vector);
  const std::string picked = shuffle(vector, vector.lanes, [&](int i) { return 2 * i + half; });
  const std::string whole =
      fmt::format("return {0}((({1} *)p)[0], (({1} *)p)[1]);", picked, unaligned_type(vector));
  const std::string gathered = gather(vector);
  const std::string partial =
      fmt::format("return {}(p, {}({}, 2), bits);", gathered, ramp(vector.lanes), half);
  return function(fmt::format("ob_load_half{}_{}", half, vector.str()), name,
                  fmt::format("const {} *p, unsigned bits", type(vector.scalar())),
                  "  " + usually(vector, whole, partial));
}

std::string CLibrary::pair_store(CType vector) {
  const std::string name = type(vector);
  std::string whole;
  for (const int part : {0, 1}) {
    const std::string mixed = shuffle(vector, vector.lanes, [&](int i) {
      return i % 2 * vector.lanes + (part * vector.lanes + i) / 2;
    });
    whole += fmt::format("(({} *)p)[{}] = {}(a, b); ", unaligned_type(vector), part, mixed);
  }
  const std::string partial =
      fmt::format("{} both[2] = {{a, b}}; {}", name,
                  set_lanes(vector, "p[2 * #] = both[0][#], p[2 * # + 1] = both[1][#];"));
  return function("ob_store_pairs_" + vector.str(), "void",
                  fmt::format("{0} *p, {1} a, {1} b, unsigned bits", type(vector.scalar()), name),
                  "  " + usually(vector, whole, partial));
}

std::string CLibrary::gather(CType vector) {
  const std::string name = type(vector);
  const CType offsets{Type::i64, vector.lanes};
  const int bytes = info(vector.element).bytes;
  // The instruction is slower than a load for each lane, but faster than a branch for each.
  Alternatives partial;
  if (bytes >= 4 && vector.lanes == 8) {
    const std::string passed = builtin_type(vector);
    partial.add(
        "defined(OB_BITS)",
        fmt::format("return ({})__builtin_ia32_gatherdiv{}(({}){{0}}, p, ({})at, bits, {});", name,
                    bytes == 4 ? "16si" : "8di", passed, builtin_type(offsets), bytes));
  }
  const std::string code =
      usually(vector, fmt::format("return ({}){{{}}};", name, every_lane(vector, "p[at[#]]", ", ")),
              "\n" + partial.otherwise(load_set_lanes(vector, name, "p[at[#]]")) + "\n ");
  return function(
      "ob_gather_" + vector.str(), name,
      fmt::format("const {} *p, {} at, unsigned bits", type(vector.scalar()), type(offsets)),
      "  " + code);
}

std::string CLibrary::scatter(CType vector) {
  const std::string name = type(vector);
  return function("ob_scatter_" + vector.str(), "void",
                  fmt::format("{} *p, {} at, {} a, unsigned bits", type(vector.scalar()),
                              type({Type::i64, vector.lanes}), name),
                  "  " + usually(vector, every_lane(vector, "p[at[#]] = a[#];", " "),
                                 store_set_lanes(vector, name, "p[at[#]]")));
}

}  // namespace outboard::emit
