#include "emit/c_emitter.hpp"

#include <optional>
#include <ranges>

#include "emit/abi.hpp"
#include "emit/c_expressions.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/vector_loop.hpp"
#include "support/error.hpp"
#include "support/join.hpp"

namespace outboard::emit {
namespace {

using namespace ir;

std::string string_literal(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    result += plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return result + '"';
}

/// The loop, and the threaded loops directly inside it whose bounds let them share its threads.
std::vector<For> threaded_together(const For& loop) {
  std::vector<For> loops;
  SymbolSet outer;
  const auto fixed = [&](const Expr& e) { return !e.node().reads_memory && !mentions(e, outer); };
  for (const For& next : perfect_nest(loop)) {
    if (next.kind != LoopKind::threaded) break;
    if (!loops.empty() && !(fixed(next.range.begin) && fixed(next.range.end))) break;
    outer.insert(next.range.var);
    loops.push_back(next);
  }
  return loops;
}

class Emitter {
 public:
  explicit Emitter(const Program& program)
      : file_{all_buffers(program)}, flushes_(program.arithmetic == Arithmetic::real) {
    out_.line(
        "int {}(const ob_runtime *runtime, const ob_scalar *scalars, void *const *buffers) {{",
        entry_point_name);
    for (std::size_t i = 0; i < program.scalars.size(); ++i) {
      const Symbol& scalar = program.scalars[i];
      out_.line("const {} {} = scalars[{}].{};", info(scalar.type()).c_name, file_.names(scalar), i,
                is_real(scalar.type()) ? "real" : "integer");
    }
    for (std::size_t i = 0; i < program.buffers.size(); ++i) {
      const Symbol& buffer = program.buffers[i].symbol;
      out_.line("{} *const {} = buffers[{}];", info(buffer.type()).c_name, file_.names(buffer), i);
    }
    out_.line("int status = 1;");
    with_denormals_flushed([&] {
      body(program.body);
      out_.line("status = 0;");
      out_.line("done:;");
    });
    out_.line("return status;");
    out_.close();
  }

  [[nodiscard]] std::string text() const { return file_.library.text() + "\n" + out_.str(); }

 private:
  struct Bounds {
    std::string var;
    std::string begin;
    std::string end;
  };

  CExpressions speller(const std::vector<Expr>& roots) {
    return {file_, vector_ ? &*vector_ : nullptr, roots};
  }
  std::string spell(const Expr& expr) { return speller({expr})(expr); }
  std::string integers(const std::vector<Expr>& values) {
    const std::string items = join(values, ", ", [&](const Expr& e) { return spell(e); });
    return values.empty() ? "0" : "(const int64_t[]){" + items + "}";
  }

  template <class Write>
  void with_denormals_flushed(const Write& write) {
    if (!flushes_) return write();
    file_.library.need_denormal_control();
    out_.line("const int64_t mode = ob_flush_denormals();");
    write();
    out_.line("ob_restore_mode(mode);");
  }

  /// The host's code runs in the caller's floating-point mode, and new threads start in it.
  template <class Write>
  void in_callers_mode(const Write& write) {
    if (flushes_) out_.line("ob_restore_mode(mode);");
    write();
    if (flushes_) out_.line("ob_flush_denormals();");
  }

  void body(const Body& statements) {
    for (const Stmt& stmt : statements) {
      std::visit([&](const auto& kind) { write(kind); }, stmt.node().kind);
    }
    for (const Stmt& stmt : std::views::reverse(statements)) {
      const auto* alloc = stmt.as<Alloc>();
      if (alloc == nullptr || alloc->buffer.shape.empty()) continue;
      out_.line("runtime->release(runtime->context, {});", file_.names(alloc->buffer.symbol));
    }
  }

  void nested(const std::string& head, const Body& statements) {
    out_.line("{}{}{{", head, head.empty() ? "" : " ");
    body(statements);
    out_.close();
  }

  void write(const Block& block) { nested("", block.body); }
  void write(const Async& async) { nested("", async.body); }
  void write(const Wait& /*the one queue is done*/) {}
  void write(const Barrier& /*thread loops run in turn*/) {}
  void write(const Exchange& /*no other rank*/) {}
  void write(const Map& /*map*/) { internal_error("a map reached the emitter"); }
  void write(const Copy& /*copy*/) { internal_error("a host copy was not lowered to loops"); }
  void write(const Fill& /*fill*/) { internal_error("a host fill was not lowered to loops"); }

  void write(const Let& let) {
    CExpressions spelled = speller({let.value});
    const std::string value = spelled(let.value);
    out_.line("const {} {} = {};", file_.library.type(spelled.type_of(let.value)),
              file_.names(let.var), value);
  }

  void allocate(std::string_view type, const std::string& name, const std::string& count) {
    in_callers_mode([&] {
      out_.line("{0} *const {1} = runtime->allocate(runtime->context, {2}, sizeof({0}));", type,
                name, count);
    });
    out_.line("if (!{}) goto done;", name);
  }

  void write(const Alloc& alloc) {
    const std::string_view type = info(alloc.buffer.symbol.type()).c_name;
    const std::string name = file_.names(alloc.buffer.symbol);
    if (alloc.buffer.shape.empty()) return out_.line("{} {}[1];", type, name);
    allocate(type, name, spell(element_span(alloc.buffer)));
  }

  void write(const If& branch) {
    nested("if (" + spell(branch.condition) + ")", branch.then);
    if (!branch.otherwise.empty()) nested("else", branch.otherwise);
  }

  void write(const While& loop) {
    out_.line("for (;;) {{");
    out_.line("if (!{}) break;", spell(loop.condition));
    body(loop.body);
    out_.close();
  }

  void write(const Check& check) {
    out_.line("if (!{}) {{", spell(check.condition));
    out_.line("runtime->fail(runtime->context, {}, {}, {});", string_literal(check.message),
              check.values.size(), integers(check.values));
    out_.line("goto done;");
    out_.close();
  }

  void write(const Call& call) {
    const std::string scalars = integers(call.scalars);
    in_callers_mode([&] {
      out_.line(
          "if (runtime->call(runtime->context, {} /* {} */, (void *const[]){{{}}}, {})) goto done;",
          static_cast<int>(call.routine), info(call.routine).name,
          join(call.buffers, ", ", [&](const Symbol& b) { return file_.names(b); }), scalars);
    });
  }

  void write(const Store& store) {
    const Expr stored =
        store.accumulate ? op(*store.accumulate, {load(store.buffer, store.indices), store.value})
                         : store.value;
    CExpressions spelled = speller({stored});
    const std::string value = spelled.in_all_lanes(stored);
    const std::string target = spelled.element(store.buffer, store.indices);
    if (!vector_) return out_.line("{} = {};", target, value);
    const CType type{stored.type(), vector_->lanes.count};
    if (vector_->lanes.masked) {
      out_.line("{}(&{}, {}, mask);", file_.library.masked_store(type), target, value);
    } else {
      out_.line("*({} *)&{} = {};", file_.library.unaligned_type(type), target, value);
    }
  }

  void write(const Prefetch& hint) {
    out_.line("__builtin_prefetch(&{});", speller({}).element(hint.buffer, hint.indices));
  }

  void write(const Signal& signal) {
    out_.line("ob_signal(&progress[{} - {}], {});", pipeline_.var, pipeline_.begin,
              spell(signal.stage));
  }

  void write(const Await& await) {
    const std::string iteration = spell(await.iteration);
    out_.line("ob_await(&progress[{} - {}], {});", iteration, pipeline_.begin, spell(await.stage));
  }

  /// Evaluates a loop's bounds, once.
  Bounds bounds(const Range& range) {
    const auto once = [&](const Expr& bound, const char* suffix) {
      std::string text = spell(bound);
      if (bound.as<Const>() != nullptr || bound.as<Var>() != nullptr) return text;
      std::string name = file_.names.fresh(range.var.name() + suffix);
      out_.line("const int64_t {} = {};", name, text);
      return name;
    };
    return {file_.names(range.var), once(range.begin, "_begin"), once(range.end, "_end")};
  }

  static std::string head(const Bounds& loop, std::int64_t step) {
    return fmt::format("for (int64_t {0} = {1}; {0} < {2}; {0} += {3})", loop.var, loop.begin,
                       loop.end, step);
  }

  void write(const For& loop) {
    if (loop.kind == LoopKind::threaded) return write_threaded(threaded_together(loop));
    const Bounds range = bounds(loop.range);
    if (loop.kind == LoopKind::pipelined) return write_pipelined(loop, range);
    if (loop.kind == LoopKind::vector) return write_vector(loop, range);
    if (loop.kind == LoopKind::unrolled) out_.line("#pragma GCC unroll 16");
    nested(head(range, loop.step), loop.body);
  }

  void write_vector(const For& loop, const Bounds& range) {
    const int lanes = loop.lanes.count;
    vector_ = {loop.range.var, loop.lanes, varying_symbols(loop)};
    if (loop.lanes.masked) {
      const int all = (1 << lanes) - 1;
      out_.line("if ({} < {}) {{", range.begin, range.end);
      out_.line("unsigned mask = {0} & {0} << ({1} & {2});", all, range.begin, lanes - 1);
      out_.line("const unsigned last_mask = {} >> (-{} & {});", all, range.end, lanes - 1);
      out_.line("for (int64_t {0} = {1} & -{3}; {0} < {2}; {0} += {3}, mask = {4}) {{", range.var,
                range.begin, range.end, lanes, all);
      out_.line("if ({} > {} - {}) mask &= last_mask;", range.var, range.end, lanes);
      body(loop.body);
      out_.close();
      out_.close();
    } else {
      nested(head(range, lanes), loop.body);
    }
    vector_.reset();
  }

  template <class Write>
  void parallel_region(const std::string& worthwhile, const Write& write) {
    in_callers_mode([&] {
      out_.line("#pragma omp parallel num_threads(runtime->threads) if({})", worthwhile);
      out_.open();
      with_denormals_flushed(write);
      out_.close();
    });
  }

  void write_threaded(const std::vector<For>& loops) {
    std::vector<Bounds> ranges;
    for (const For& loop : loops) ranges.push_back(bounds(loop.range));
    const std::string several = join(ranges, " || ", [](const Bounds& range) {
      return fmt::format("{} - {} > 1", range.end, range.begin);
    });
    parallel_region(several, [&] {
      out_.line("#pragma omp for collapse({}) schedule(static) nowait", loops.size());
      for (std::size_t i = 0; i + 1 < loops.size(); ++i)
        out_.line("{}", head(ranges[i], loops[i].step));
      nested(head(ranges.back(), loops.back().step), loops.back().body);
    });
  }

  /// Threads claim iterations in order, so whatever one awaits has been started by another.
  void write_pipelined(const For& loop, const Bounds& range) {
    file_.library.need_pipeline();
    pipeline_ = range;
    out_.line("if ({} < {}) {{", range.begin, range.end);
    allocate("ob_progress", "progress", fmt::format("{} - {}", range.end, range.begin));
    out_.line("int64_t next = {}, stopped = 0;", range.begin);
    parallel_region(fmt::format("{} - {} > 1", range.end, range.begin), [&] {
      out_.line("for (;;) {{");
      in_callers_mode([&] {
        out_.line("if (omp_get_thread_num() == 0 && (stopped = runtime->poll(runtime->context)))");
        out_.line("  __atomic_store_n(&next, {}, __ATOMIC_RELAXED);", range.end);
      });
      out_.line("const int64_t {} = __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED);", range.var);
      out_.line("if ({} >= {}) break;", range.var, range.end);
      body(loop.body);
      out_.line("ob_signal(&progress[{} - {}], __INT64_MAX__);", range.var, range.begin);
      out_.close();
    });
    out_.line("if (stopped) goto done;");
    out_.line("runtime->release(runtime->context, progress);");
    out_.close();
  }

  CFile file_;
  SourceText& out_ = file_.out;
  bool flushes_;
  std::optional<VectorContext> vector_;
  Bounds pipeline_;
};

}  // namespace

std::string emit_c(const Program& program) {
  require(program.stage == Stage::placed, "only a placed program can be emitted");
  return Emitter(program).text();
}

}  // namespace outboard::emit
