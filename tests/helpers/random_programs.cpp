#include "helpers/random_programs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace outboard::test {
namespace {

using Text = std::string;
using Texts = std::vector<Text>;

/// Braces evaluate their parts in order, as a function's arguments do not.
Text concat(const Texts& parts, std::string_view separator = "") {
  return fmt::format("{}", fmt::join(parts, separator));
}

Text plus(const Text& base, int offset) {
  if (offset == 0) return base;
  return fmt::format("{} {} {}", base, offset > 0 ? '+' : '-', std::abs(offset));
}

/// The fields are the rings `u` and `v` and the plain `a` and `b`; `c` and `w` are never written.
class Generator {
 public:
  explicit Generator(Choices& choose) : choose_(choose) {
    for (int axis = 0; axis < rank_; ++axis) {
      sizes_.push_back(choose.between(5, axis + 1 < rank_ ? 9 - rank_ : 70 / (rank_ * rank_) + 2));
    }
  }

  RandomProgram generate() {
    Texts lines{concat({"program array ", real_ && choose_.percent(70) ? "real" : "ieee"})};
    for (int axis = 0; axis < rank_; ++axis) lines.push_back(fmt::format("scalar n{}: i64", axis));
    lines.push_back("scalar t0: i64 scalar t1: i64 scalar np: i64 scalar h: " + type_);
    lines.insert(lines.end(), {field("u", levels_), field("v", 2), field("a"), field("b"),
                               field("c"), fmt::format("buffer w: {}[80]", type_)});
    lines.push_back(fmt::format(
        "buffer src: {0}[16, np] buffer rec: {0}[16, np] buffer total: {0}[] buffer flag: bool[16]",
        type_));
    for (int axis = 0; axis < rank_; ++axis) {
      lines.push_back(fmt::format("buffer i{}: i64[np]", axis));
    }
    lines.emplace_back("do { for t in t0..t1 {");
    if (choose_.percent(sweeps_only_ ? 80 : 30)) lines.push_back(whole_level());
    for (int count = choose_.between(1, 3); count > 0; --count) {
      lines.push_back(sweeps_only_ ? sweep() : statement(2));
    }
    lines.emplace_back("} }");

    Scalars scalars(sizes_.begin(), sizes_.end());
    const int first = choose_.between(0, 3);
    for (const int value : {first, first + choose_.between(-1, 9), choose_.between(0, 6)}) {
      scalars.push_back(value);
    }
    scalars.push_back(real_ ? 1.7 : 3);
    return {concat(lines, "\n"), scalars};
  }

 private:
  Text field(const char* name, int levels = 0) {
    const bool aligned = choose_.percent(aligned_);
    Texts shape;
    Texts strides;
    Texts halo;
    int stride = 1;
    for (int axis = rank_; axis-- > 0;) {
      shape.insert(shape.begin(), fmt::format("n{}", axis));
      strides.insert(strides.begin(), std::to_string(stride));
      halo.emplace_back("2");
      stride *= sizes_[axis] + 4;
      if (aligned) stride = (stride + 15) / 16 * 16;
    }
    if (levels > 0) {
      shape.insert(shape.begin(), std::to_string(levels));
      strides.insert(strides.begin(), std::to_string(stride));
      halo.insert(halo.begin(), "0");
    }
    Text text = fmt::format("buffer {}: {}[{}]", name, type_, concat(shape, ", "));
    if (aligned || halos_) text += " strides(" + concat(strides, ", ") + ")";
    if (halos_) text += " halo(" + concat(halo, ", ") + ")";
    if (aligned) text += " aligned(16)";
    return levels > 0 ? fmt::format("{} ring({})", text, levels) : text;
  }

  /// Names a new variable for each axis, and sets how far reads may stray from them.
  Texts ranges(bool whole) {
    reach_ = halos_ || !whole ? choose_.between(1, 2) : 0;
    const int margin = halos_ ? 0 : reach_;
    const auto inset = [&] { return whole ? 0 : margin + choose_.among({0, 0, 0, 1, 3}); };
    Texts result;
    vars_.clear();
    for (int axis = 0; axis < rank_; ++axis) {
      vars_.push_back(fmt::format("{}{}", "xyz"[axis], names_));
      result.push_back(concat({vars_.back(), " in ", std::to_string(inset()), "..",
                               plus(fmt::format("n{}", axis), -inset())}));
    }
    ++names_;
    return result;
  }

  Text here() const { return concat(vars_, ", "); }

  Text nearby() {
    Texts index;
    for (const Text& var : vars_) {
      index.push_back(plus(var, choose_.percent(50) ? choose_.between(-reach_, reach_) : 0));
    }
    if (!sweeps_only_ && choose_.percent(8)) {
      const int axis = choose_.between(0, rank_ - 1);
      index[axis] = choose_.among<Text>({fmt::format("n{} - 1 - {}", axis, vars_[axis]), "2",
                                         "floor_div(" + vars_[axis] + ", 2)",
                                         "floor_mod(" + vars_[0] + " + t, 5)"});
    }
    return concat(index, ", ");
  }

  /// The start of an access, up to its indices in space.
  Text any_field() {
    return choose_.among<Text>({"u[t, ", "u[t, ", "u[t + 1, ", "v[t, ", "v[t + 1, ", "a[", "b["});
  }

  Text field_read() {
    Text start = any_field();
    while (start == avoided_) start = any_field();
    return concat({start, nearby(), "]"});
  }

  Text constant() {
    if (real_) {
      return concat({type_, "(", choose_.among({"0", "1", "-1", "1/3", "-2/7", "0.5"}), ")"});
    }
    const int value = choose_.between(-3, 3);
    return type_ == "i32" ? fmt::format("i32({})", value) : std::to_string(value);
  }

  /// What does not change from step to step, and is small.
  Text coefficient() {
    switch (choose_.between(0, 7)) {
      case 0: return concat({"c[", nearby(), "]"});
      case 1: return concat({"w[", choose_.among(vars_), "]"});
      case 2: return concat({"(", constant(), choose_.among({" * ", " - "}), constant(), ")"});
      case 3: return real_ ? concat({"(", constant(), " / (h * h))"}) : "h";
      case 4:
        return concat({real_ ? choose_.among({"sin", "tanh"}) : "abs", "(",
                       choose_.percent(85) ? "c[" + nearby() + "]" : "w[3]", ")"});
      case 5: return concat({"cast(", type_, ", floor_mod(", choose_.among(vars_), ", 2))"});
      default: return constant();
    }
  }

  Text value(int depth) {
    if (depth == 0) return choose_.percent(85) ? field_read() : coefficient();
    const auto part = [&] { return value(choose_.between(0, depth - 1)); };
    switch (choose_.between(0, sweeps_only_ ? 8 : 9)) {
      case 0:
      case 1: return concat({coefficient(), " * (", part(), ")"});
      case 2: return concat({choose_.among({"min(", "max("}), part(), ", ", part(), ")"});
      case 3:
        if (!real_) return concat({"floor_div(", part(), ", ", coefficient(), ")"});
        return concat({"(", part(), ") / (h + ",
                       choose_.among<Text>({"w[2", "w[" + vars_[0], "c[" + here()}), "])"});
      case 4:
        return concat({"select(c[", nearby(), "] < w[1] || ", vars_.back(), " == 3, ", part(),
                       ", neg(", part(), "))"});
      case 5:
        return fmt::format("({0}) + {1} * ({0})", part(), type_ == "i64" ? "2" : type_ + "(2)");
      case 6: return shifted_copies();
      case 9: return reduction(depth);
      default: return concat({"(", part(), choose_.among({" + ", " - "}), part(), ")"});
    }
  }

  /// The difference of one formula between two neighbours.
  Text shifted_copies() {
    const Text start = any_field();
    if (start == avoided_ || reach_ == 0) return field_read();
    const int axis = choose_.between(0, rank_ - 1);
    const auto at = [&](int offset) {
      Texts index = vars_;
      index[axis] = plus(index[axis], offset);
      return fmt::format("abs({0}{1}] * c[{1}])", start, concat(index, ", "));
    };
    return concat({"(", at(reach_), " - ", at(-1), ")"});
  }

  Text reduction(int depth) {
    const Text var = fmt::format("k{}", names_++);
    const Text end = choose_.among({"3", "floor_mod(t, 3)", "cast(i64, flag[t]) + 1"});
    return concat(
        {"reduce(add, ", var, " in 0..", end, ", w[", var, "] * (", value(depth - 1), "))"});
  }

  /// Keeps values from growing without bound.
  Text bounded(const Text& text) const {
    if (real_) return fmt::format("{}(1/3) * ({})", type_, text);
    return fmt::format("floor_mod({}, {})", text, type_ == "i32" ? "i32(97)" : "97");
  }

  Text assignment(const Text& place) {
    return concat({place, choose_.among({" = ", " = ", " = ", " = ", " add= ", " max= "}),
                   bounded(value(choose_.between(1, 3)))});
  }

  Text whole_level() {
    const Text over = concat(ranges(true), ", ");
    avoided_ = "u[t + 1, ";
    const Text oldest = concat({"u[", plus("t", 2 - levels_), ", ", here(), "]"});
    return concat({"map (", over, ") u[t + 1, ", here(),
                   "] = ", bounded(concat({"(", value(3), ") - ", oldest}))});
  }

  Text map() {
    const Text over = concat(ranges(choose_.percent(40)), ", ");
    const Text target = any_field();
    avoided_ = sweeps_only_ || choose_.percent(50) ? target : "";
    return concat({"map (", over, ") ", assignment(target + here() + "]")});
  }

  /// Sources or receivers, as a loop or as a map.
  Text points() {
    const Text point = fmt::format("p{}", names_++);
    Texts cell;
    for (int axis = 0; axis < rank_; ++axis) {
      cell.push_back(
          plus(fmt::format("i{}[{}]", axis, point), choose_.between(0, sizes_[axis] - 4)));
    }
    const Text element = concat({any_field(), concat(cell, ", "), "]"});
    const Text store = choose_.percent(50) ? fmt::format("{} add= src[t, {}]", element, point)
                                           : fmt::format("rec[t, {}] = {}", point, element);
    const Text over = point + choose_.among({" in 0..np", " in 0..np", " in 1..np"});
    return choose_.percent(50) ? concat({"for ", over, " { ", store, " }"})
                               : concat({"map (", over, ") ", store});
  }

  /// Loops that see their own stores, the last of them perhaps written as a map.
  Text loops() {
    const Texts over = ranges(false);
    avoided_.clear();
    const bool ends_in_map = choose_.percent(40);
    Text text = assignment(concat({any_field(), here(), "]"}));
    for (int axis = rank_; axis-- > 0;) {
      text = ends_in_map && axis + 1 == rank_
                 ? concat({"map (", over[axis], ") ", text})
                 : concat({"for ", over[axis], choose_.percent(15) ? " step 2" : "", " { ", text,
                           " }"});
    }
    return text;
  }

  Text sweep() { return choose_.percent(55) ? map() : points(); }

  Text statement(int depth) {
    switch (choose_.between(0, depth > 0 ? 11 : 8)) {
      case 0: return choose_.among({"copy a, b", "copy b, c", "fill a, total[]", "fill b, h"});
      case 1: {
        const Text over = concat(ranges(false), ", ");
        avoided_.clear();
        return concat({"map (", over, ") total[] ", choose_.among({"min", "max"}), "= ",
                       bounded(value(1) + " + total[]")});
      }
      case 2:
      case 3:
      case 4: return loops();
      case 9:
        return concat({"if ", choose_.among({"flag[t]", "floor_mod(t, 2) == 0", "1 < 2", "n0 < 0"}),
                       " {\n", statement(depth - 1), "\n} else {\n", statement(depth - 1), "\n}"});
      case 10:
        return concat(
            {"for r", std::to_string(names_++), " in 0..2 {\n", statement(depth - 1), "\n}"});
      case 11: {
        const Text count = fmt::format("count{}", names_++);
        return fmt::format(
            "alloc {0}: i64[] {0}[] = 0 let {0}_end = 1 + 1\n"
            "while reduce(add, {0}_k in 0..1, {0}[]) < {0}_end {{ {0}[] add= 1\n{1}\n}}",
            count, statement(depth - 1));
      }
      default: return sweep();
    }
  }

  Choices& choose_;
  int rank_ = choose_.between(1, 3);
  Text type_ = choose_.among({"f32", "f32", "f64", "f64", "i32", "i64"});
  bool real_ = type_[0] == 'f';
  bool halos_ = choose_.percent(65);
  bool sweeps_only_ = choose_.percent(50);  ///< Then it can usually be tiled in time.
  int aligned_ = choose_.among({0, 70, 100, 100});
  int levels_ = choose_.among({2, 3, 3});
  std::vector<int> sizes_;
  int names_ = 0;
  Texts vars_;
  int reach_ = 0;
  Text avoided_;
};

}  // namespace

RandomProgram random_program(Choices& choose) { return Generator(choose).generate(); }

}  // namespace outboard::test
