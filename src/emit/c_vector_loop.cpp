#include "emit/c_vector_loop.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "analysis/lanes.hpp"
#include "emit/c_text.hpp"
#include "emit/loop_shapes.hpp"
#include "ir/build.hpp"
#include "ir/symbols.hpp"
#include "support/error.hpp"

namespace outboard::emit {
namespace {

using namespace ir;

/// How many registers it takes to hold one value of each lane.
int vectors_in(const For& loop, int vector_bytes) {
  if (!loop.lanes.predicated) return 1;
  return std::max(loop.lanes.count * analysis::lane_bytes(loop) / vector_bytes, 1);
}

class VectorLoop {
 public:
  VectorLoop(CFile& file, const For& loop, Strand& strand)
      : file_(file), loop_(loop), strand_(strand), context_{Variation(loop), loop.lanes} {
    context_.lanes.count = lanes_ / vectors_;
  }

  void write_aligned(const Bounds& range) {
    out_.line("if ({} < {}) {{", range.begin, range.end);
    out_.line("unsigned mask = {0} & {0} << ({1} & {2});", all_, range.begin, lanes_ - 1);
    out_.line("const unsigned last_mask = {} >> (-{} & {});", all_, range.end, lanes_ - 1);
    out_.line("for (int64_t {0} = {1} & -{3}; {0} < {2}; {0} += {3}, mask = {4}) {{", range.var,
              range.begin, range.end, lanes_, all_);
    out_.line("if ({} > {} - {}) mask &= last_mask;", range.var, range.end, lanes_);
    context_.bits = "mask";
    body(loop_.body);
    out_.close();
    out_.close();
  }

  void write_unaligned(const Bounds& range) {
    if (!loop_.lanes.predicated) return write_vectors(range, "");
    const std::string left = file_.names.fresh("left");
    out_.line("if ({} < {}) {{", range.begin, range.end);
    out_.line("const int {} = ({} - {}) & {};", left, range.end, range.begin, lanes_ - 1);
    const std::string whole_end = fmt::format("{} - {}", range.end, left);
    const std::string last_bits = fmt::format("(1 << {}) - 1", left);
    if (is_bound_by_arithmetic()) {
      write_vectors(range, fmt::format("{} < {} ? {} : {}", range.var, whole_end, all_, last_bits));
    } else {
      write_vectors({range.var, range.begin, whole_end}, "");
      out_.line("if ({}) {{", left);
      out_.line("const int64_t {} = {};", range.var, whole_end);
      one_vector(last_bits);
      out_.close();
    }
    out_.close();
  }

  void write_repeated(const Bounds& range, std::int64_t length) {
    for (std::int64_t done = 0; done < length; done += lanes_) {
      out_.open();
      out_.line("const int64_t {} = {} + {};", range.var, range.begin, done);
      one_vector(length - done < lanes_ ? std::to_string((1 << (length - done)) - 1) : "");
      out_.close();
    }
  }

 private:
  /// A stretch of code that runs only while its mask has a lane.
  struct Scope {
    std::string mask;
    std::string end;  ///< A label, for when a check has stopped them all.
  };

  /// Masks slow a stream from memory by half, so only such loops are spared a copy without them.
  [[nodiscard]] bool is_bound_by_arithmetic() const {
    bool found = holds_any<While>(loop_.body);
    for_each_stmt(loop_.body, [&](const Stmt& stmt) {
      for_each_node(expressions(stmt), [&](const Expr& node) {
        const auto* applied = node.as<Op>();
        found |= applied != nullptr && has_vector_maths(applied->code) && varies(node);
      });
    });
    return found;
  }

  void write_vectors(const Bounds& range, const std::string& bits) {
    out_.line("{} {{", range.head(lanes_));
    one_vector(bits);
    if (may_run_long(loop_)) strand_.poll();
    out_.close();
  }

  /// `bits` gives the lanes that run, if not all do.
  void one_vector(const std::string& bits) {
    for (int i = 1; i < vectors_; ++i) {
      out_.line("const int64_t {0}{1} = {0} + {2};", file_.names(loop_.range.var), suffix(i),
                i * width());
    }
    const bool checks = holds_any<Check>(loop_.body);
    if (bits.empty() && !checks) return body(loop_.body);
    if (checks) out_.line("int failure = 0;");
    const std::string mask = new_mask([&] {
      const std::string all = bits.empty() ? std::to_string(all_) : bits;
      const std::string own =
          fmt::format("({}) >> {} & {}", all, vector_ * width(), (1 << width()) - 1);
      return fmt::format("{}({})", library_.mask_of_bits(width()), vectors_ > 1 ? own : all);
    });
    under(mask, loop_.body);
    if (checks) out_.line("if (failure) {{ status = failure; goto {}; }}", strand_.failed());
  }

  /// The lanes of one vector.
  [[nodiscard]] int width() const { return context_.lanes.count; }
  static std::string suffix(int vector) { return vector == 0 ? "" : fmt::format("v{}", vector); }
  /// The current vector's own, of something that each has.
  [[nodiscard]] std::string own(const std::string& name) const { return name + suffix(vector_); }

  void turn_to(int vector) {
    vector_ = vector;
    file_.interleaved = vector > 0 ? &context_.variation : nullptr;
    file_.vector_suffix = suffix(vector);
    if (loop_.lanes.masked) return;
    context_.mask = scopes_.empty() ? "" : own(scopes_.back().mask);
    context_.bits = scopes_.empty() ? "" : bits_of(context_.mask);
  }

  /// Writes something for each vector, or once if they share it.
  void for_vectors(const std::function<void()>& write_one, bool differs = true) {
    for (int vector = 0; vector < (differs ? vectors_ : 1); ++vector) {
      turn_to(vector);
      write_one();
    }
    turn_to(0);
  }

  CExpressions speller(const std::vector<Expr>& roots) { return {file_, &context_, roots}; }
  std::string spell(const Expr& expr) { return speller({expr})(expr); }
  std::string in_all_lanes(const Expr& expr) { return speller({expr}).in_all_lanes(expr); }
  [[nodiscard]] bool varies(const Expr& expr) const { return context_.variation.varies(expr); }

  std::string bits_of(const std::string& mask) {
    return fmt::format("{}({})", library_.bits_of_mask(width()), mask);
  }

  /// Whether any vector has a lane of the mask.
  std::string any_of(const std::string& mask) {
    std::string all = mask;
    for (int vector = 1; vector < vectors_; ++vector) all += " | " + mask + suffix(vector);
    return bits_of(all);
  }

  std::string new_mask(const std::function<std::string()>& value) {
    std::string name = file_.names.fresh("mask");
    for_vectors([&] {
      const std::string lanes = value();
      out_.line("{} {} = {};", library_.type({Type::boolean, width()}), own(name), lanes);
    });
    return name;
  }

  /// The lanes of a mask that are running.
  [[nodiscard]] std::string running(const std::string& mask) const {
    return scopes_.empty() ? mask : fmt::format("{} & {}", context_.mask, mask);
  }

  void enter(const std::string& mask) {
    scopes_.push_back({mask, file_.names.fresh("stopped")});
    turn_to(0);
  }

  void leave(const Body& statements) {
    if (holds_any<Check>(statements)) out_.line("{}:;", scopes_.back().end);
    scopes_.pop_back();
    turn_to(0);
  }

  void under(const std::string& mask, const Body& statements) {
    enter(mask);
    nested("", statements);
    leave(statements);
  }

  /// What is the same in all lanes, such as a load, is only safe if some lane would have done it.
  void under_if_any(const std::function<std::string()>& lanes, const Body& statements) {
    if (statements.empty()) return;
    const std::string mask = new_mask([&] { return running(lanes()); });
    out_.line("if ({}) {{", any_of(mask));
    under(mask, statements);
    out_.close();
  }

  void nested(const std::string& head, const Body& statements) {
    out_.line("{}{}{{", head, head.empty() ? "" : " ");
    body(statements);
    out_.close();
  }

  void body(const Body& statements) {
    for (std::size_t i = 0; i < statements.size(); ++i) {
      if (const auto second = second_of_pair(statements, i)) {
        write_pair({statements.data() + i, *second + 1 - i});
        i = *second;
        continue;
      }
      std::visit([&](const auto& kind) { write(kind); }, statements[i].node().kind);
      if (statements[i].as<Check>() == nullptr && holds_any<Check>({statements[i]}))
        end_if_stopped();
    }
  }

  void end_if_stopped() {
    out_.line("if (!{}) goto {};", any_of(scopes_.back().mask), scopes_.back().end);
  }

  template <class Kind>
  void write(const Kind& /*statement*/) {
    internal_error("a vector loop holds a statement that it cannot");
  }

  void write(const Block& block) { nested("", block.body); }

  void write(const Prefetch& hint) {
    for_vectors([&] {
      out_.line("__builtin_prefetch(&{});", speller({}).element(hint.buffer, hint.indices));
    });
  }

  /// An index with a slope is kept as its first lane.
  void write(const Let& let) {
    const bool is_scalar = !varies(let.value) || context_.variation.slope(let.value);
    const std::string type = library_.type({let.var.type(), is_scalar ? 1 : width()});
    const auto write_one = [&] {
      const std::string value = is_scalar ? spell_scalar(file_, let.value) : spell(let.value);
      out_.line("const {} {} = {};", type, file_.name_of(let.var), bare(value));
    };
    for_vectors(write_one, varies(let.value));
  }

  /// An array that differs between lanes is one of vectors.
  void write(const Alloc& alloc) {
    const Symbol& local = alloc.buffer.symbol;
    local_scopes_[local] = scopes_.size();
    const bool is_vector = context_.variation.varies(local);
    const std::string type = library_.type({local.type(), is_vector ? width() : 1});
    const std::int64_t length = std::max<std::int64_t>(*element_span(alloc.buffer).as_integer(), 1);
    for_vectors(
        [&] {
          out_.line("{} {}[{}]{};", type, file_.name_of(local), length, length > 1 ? "" : " = {0}");
        },
        is_vector);
  }

  void write(const Store& store) {
    const Variation& variation = context_.variation;
    for_vectors([&] { write_for_one(store); },
                !variation.is_local(store.buffer) || variation.varies(store.buffer));
  }

  void write_for_one(const Store& store) {
    const Expr stored = stored_value(store);
    CExpressions spelled = speller({stored});
    if (!spelled.is_whole_local(store.buffer, store.indices)) {
      return spelled.store(store.buffer, store.indices, spelled.in_all_lanes(stored));
    }
    const bool is_vector = context_.variation.varies(store.buffer);
    const std::string value = is_vector ? spelled.in_all_lanes(stored) : spelled(stored);
    const std::string local = spelled.element(store.buffer, store.indices);
    if (scopes_.size() == local_scopes_.at(store.buffer))
      return out_.line("{} = {};", local, value);
    out_.line("{0} = {1}({2}, {3}, {0});", local,
              library_.operation(OpCode::select, {stored.type(), width()}), context_.mask, value);
  }

  /// If a statement stores one half of each pair, a later one that stores the other, unless the
  /// first cannot wait for it.
  std::optional<std::size_t> second_of_pair(const Body& statements, std::size_t place) const {
    const auto* first = statements[place].as<Store>();
    if (first == nullptr || first->buffer.type() == Type::boolean ||
        context_.variation.is_local(first->buffer) ||
        !is_half_of_pair(context_.variation, file_.buffers.at(first->buffer), first->indices)) {
      return std::nullopt;
    }
    std::vector<Expr> other = first->indices;
    other.back() = 1 - other.back();
    for (std::size_t i = place + 1; i < statements.size(); ++i) {
      bool sees_first = false;
      for_each_node(expressions(statements[i]), [&](const Expr& node) {
        const auto* read = node.as<Load>();
        sees_first |= read != nullptr && read->buffer == first->buffer &&
                      read->indices.back() != other.back();
      });
      if (sees_first) break;
      const auto* second = statements[i].as<Store>();
      if (second != nullptr && second->buffer == first->buffer && second->indices == other)
        return i;
      if (statements[i].as<Let>() == nullptr) break;
    }
    return std::nullopt;
  }

  void write_pair(std::span<const Stmt> statements) {
    const Store& first = *statements.front().as<Store>();
    const CType type{first.buffer.type(), width()};
    std::array<std::string, 2> halves;
    for (const Stmt& stmt : statements) {
      if (const auto* store = stmt.as<Store>()) {
        halves.at(store->indices.back() == Expr(0) ? 0 : 1) = kept(stored_value(*store), "half");
      } else {
        write(*stmt.as<Let>());
      }
    }
    std::vector<Expr> start = first.indices;
    start.back() = 0;
    for_vectors([&] {
      out_.line("{}(&{}, {}, {}, {});", library_.pair_store(type),
                speller({}).element(first.buffer, start), own(halves[0]), own(halves[1]),
                context_.running_bits());
    });
  }

  /// A vector that keeps the value that it has now.
  std::string kept(const Expr& expr, const std::string& hint) {
    std::string name = file_.names.fresh(hint);
    for_vectors([&] {
      const std::string value = in_all_lanes(expr);
      out_.line("const {} {} = {};", library_.type({expr.type(), width()}), own(name), value);
    });
    return name;
  }

  void write(const If& branch) {
    if (!varies(branch.condition)) {
      nested("if (" + spell(branch.condition) + ")", branch.then);
      if (!branch.otherwise.empty()) nested("else", branch.otherwise);
      return;
    }
    const std::string chosen = kept(branch.condition, "chosen");
    under_if_any([&] { return own(chosen); }, branch.then);
    const std::string negate = library_.operation(OpCode::logical_not, {Type::boolean, width()});
    under_if_any([&] { return fmt::format("{}({})", negate, own(chosen)); }, branch.otherwise);
  }

  /// Takes the lanes that fail a test out of the loop, and ends it when none is left.
  void go_on_while(const std::function<std::string()>& test) {
    for_vectors([&] {
      const std::string lanes = test();
      out_.line("{} &= {};", context_.mask, lanes);
    });
    out_.line("if (!{}) break;", any_of(scopes_.back().mask));
  }

  void write(const While& loop) {
    const bool diverges = varies(loop.condition);
    if (diverges) enter(new_mask([&] { return running(in_all_lanes(boolean(true))); }));
    out_.line("for (;;) {{");
    if (diverges) {
      go_on_while([&] { return spell(loop.condition); });
    } else {
      out_.line("if (!{}) break;", spell(loop.condition));
    }
    body(loop.body);
    strand_.poll();
    out_.close();
    if (diverges) leave(loop.body);
  }

  void write(const For& loop) {
    if (varies(loop.range.begin) || varies(loop.range.end)) return write_divergent(loop);
    const Bounds range = bounds(file_, loop.range);
    const bool polls = may_run_long(loop);
    if (!polls) strand_.count_work(range);
    if (loop.kind == LoopKind::unrolled) out_.line("#pragma GCC unroll 16");
    out_.line("{} {{", range.head(loop.step));
    body(loop.body);
    if (polls) strand_.poll();
    out_.close();
  }

  void write_divergent(const For& loop) {
    const CType indices{Type::i64, width()};
    const std::string var = file_.names(loop.range.var);
    const std::string begin = kept(loop.range.begin, "begin");
    const std::string end = kept(loop.range.end, "end");
    const bool is_shared = !context_.variation.varies(loop.range.var);
    const bool is_staggered = is_shared && varies(loop.range.begin);
    const auto place = [&] {
      return is_shared ? fmt::format("{}({})", library_.broadcast(indices), var) : own(var);
    };
    const auto compare = [&](OpCode code, const std::string& a, const std::string& b) {
      return fmt::format("{}({}, {})", library_.operation(code, indices), a, b);
    };
    enter(new_mask([&] { return running(compare(OpCode::lt, own(begin), own(end))); }));
    if (is_shared)
      out_.line("int64_t {} = {};", var, is_staggered ? "__INT64_MAX__" : begin + "[0]");
    for_vectors([&] {
      if (!is_shared) out_.line("{} {} = {};", library_.type(indices), own(var), own(begin));
      if (!is_staggered) return;
      out_.line("for (int i = 0; i < {0}; ++i) if ({1} >> i & 1 && {2}[i] < {3}) {3} = {2}[i];",
                width(), context_.bits, own(begin), var);
    });
    out_.line("for (;;) {{");
    go_on_while([&] { return compare(OpCode::lt, place(), own(end)); });
    if (is_staggered) {
      under_if_any([&] { return compare(OpCode::le, own(begin), place()); }, loop.body);
    } else {
      body(loop.body);
    }
    strand_.poll();
    for_vectors([&] { out_.line("{} += {};", own(var), loop.step); }, !is_shared);
    out_.close();
    leave(loop.body);
  }

  void write(const Check& check) {
    for_vectors([&] { write_for_one(check); });
  }

  void write_for_one(const Check& check) {
    const std::string holds = in_all_lanes(check.condition);
    out_.open();
    out_.line("const unsigned broken = {} & ~{};", context_.bits, bits_of(holds));
    out_.line("if (__builtin_expect(broken, 0)) {{");
    out_.line("const int lane = __builtin_ctz(broken);");
    std::vector<std::string> values;
    for (const Expr& value : check.values) {
      const std::string lanes = in_all_lanes(value);
      const std::string name = file_.names.fresh("value");
      out_.line("const {} {} = {};", library_.type({value.type(), width()}), name, lanes);
      values.push_back(name + "[lane]");
    }
    out_.line("failure = {};", failure_of(check, values));
    for (const Scope& scope : scopes_) {
      for (int vector = vector_; vector < vectors_; ++vector) {
        out_.line("{}{} &= {}({});", scope.mask, suffix(vector), library_.mask_of_bits(width()),
                  vector == vector_ ? "(1 << lane) - 1" : "0");
      }
    }
    end_if_stopped();
    out_.close();
    out_.close();
  }

  CFile& file_;
  SourceText& out_ = file_.out;
  CLibrary& library_ = file_.library;
  const For& loop_;
  Strand& strand_;
  int lanes_ = loop_.lanes.count;
  int all_ = (1 << lanes_) - 1;
  int vectors_ = vectors_in(loop_, file_.vector_bytes);
  int vector_ = 0;  ///< The one that is being written.
  VectorContext context_;
  std::vector<Scope> scopes_;
  std::unordered_map<Symbol, std::size_t> local_scopes_;  ///< How many stand around each local.
};

}  // namespace

void write_vector_loop(CFile& file, Strand& strand, const For& loop, const Bounds& range,
                       bool repeats) {
  VectorLoop writer(file, loop, strand);
  if (loop.lanes.masked) return writer.write_aligned(range);
  if (repeats)
    return writer.write_repeated(range, *(loop.range.end - loop.range.begin).as_integer());
  writer.write_unaligned(range);
}

}  // namespace outboard::emit
