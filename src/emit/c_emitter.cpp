#include "emit/c_emitter.hpp"

#include <algorithm>

#include "emit/abi.hpp"
#include "emit/c_expressions.hpp"
#include "emit/c_vector_loop.hpp"
#include "emit/loop_shapes.hpp"
#include "emit/storage.hpp"
#include "ir/build.hpp"
#include "support/error.hpp"
#include "support/join.hpp"

namespace outboard::emit {
namespace {

using namespace ir;

/// Roughly how many iterations of inner loops pass between polls.
constexpr int full_fuel = 1 << 20;

class Emitter {
 public:
  explicit Emitter(const Program& program)
      : file_{all_buffers(program)},
        on_stack_(stack_allocations(program.body)),
        flushes_(program.arithmetic == Arithmetic::real) {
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
    with_denormals_flushed([&] {
      begin_strand(program.body);
      nested("", program.body);
      land_failures();
    });
    out_.line("return status;");
    out_.close();
  }

  [[nodiscard]] std::string text() const { return file_.library.text() + "\n" + out_.str(); }

 private:
  /// The code that one thread runs: the whole function, or its part of a loop on threads. It has
  /// its own `status`, `fuel` and `held`, which lists the allocations that a failure must release.
  struct Strand {
    std::string failed;       ///< The label that a failure goes to, once `status` is set.
    std::string overtaken{};  ///< True once an earlier iteration has failed.
    int slots = 0;
    bool polls = true;
  };

  std::string spell(const Expr& expr) { return spell_scalar(file_, expr); }
  std::string element(const Symbol& buffer, const std::vector<Expr>& indices) {
    return CExpressions(file_, nullptr, {}).element(buffer, indices);
  }
  std::string integers(const std::vector<Expr>& values) {
    return array_of("const int64_t", values, [&](const Expr& e) { return spell(e); });
  }
  std::string addresses(const std::vector<Symbol>& buffers) {
    return array_of("void *const", buffers, [&](const Symbol& b) { return file_.names(b); });
  }
  template <class Items, class Spell>
  static std::string array_of(std::string_view type, const Items& items, const Spell& spell) {
    return items.empty() ? "0" : fmt::format("({}[]){{{}}}", type, join(items, ", ", spell));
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

  void begin_strand(const Body& statements) {
    int slots = 0;
    for_each_stmt(statements, [&](const Stmt& stmt) {
      const auto* alloc = stmt.as<Alloc>();
      const auto* loop = stmt.as<For>();
      slots += (alloc != nullptr && is_pooled(alloc->buffer)) ||
               (loop != nullptr && loop->kind == LoopKind::pipelined);
    });
    strand_ = {file_.names.fresh("failed")};
    out_.line("int status = 0;");
    out_.line("int64_t fuel = {};", full_fuel);
    if (slots > 0) out_.line("void *held[{}] = {{0}};", slots);
  }

  void land_failures() {
    out_.line("{}:;", strand_.failed);
    if (strand_.slots == 0) return;
    out_.line("for (int i = 0; status && i < {}; ++i) runtime->release(held[i]), held[i] = 0;",
              strand_.slots);
  }

  /// Calls a function of the table that may fail.
  void ask(std::string_view function, const std::string& arguments = "") {
    in_callers_mode(
        [&] { out_.line("status = runtime->{}(runtime->context{});", function, arguments); });
    out_.line("if (status) goto {};", strand_.failed);
  }

  /// Counts all the iterations of a loop that does not poll.
  void count_work(const Bounds& range) {
    if (strand_.polls) out_.line("if ({0} < {1}) fuel -= {1} - {0};", range.begin, range.end);
  }

  /// Counts an iteration, and polls when enough work has been done.
  void poll() {
    if (!strand_.polls) return;
    out_.line("if (__builtin_expect(--fuel < 0, 0)) {{");
    out_.line("fuel = {};", full_fuel);
    ask("poll");
    if (!strand_.overtaken.empty()) {
      out_.line("if ({}) {{ status = -1; goto {}; }}", strand_.overtaken, strand_.failed);
    }
    out_.close();
  }

  void body(const Body& statements) {
    const auto ending = last_mentions(statements);
    for (std::size_t i = 0; i < statements.size(); ++i) {
      std::visit([&](const auto& kind) { write(kind); }, statements[i].node().kind);
      for (const Symbol& buffer : ending[i]) {
        if (!on_stack_.contains(buffer)) release(slots_.at(buffer));
      }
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
    const std::string value = spell(let.value);
    out_.line("const {} {} = {};", info(let.var.type()).c_name, file_.names(let.var), value);
  }

  [[nodiscard]] bool is_pooled(const Buffer& buffer) const {
    return !buffer.shape.empty() && !on_stack_.contains(buffer.symbol);
  }

  void allocate(int slot, std::string_view type, const std::string& count) {
    in_callers_mode([&] {
      out_.line(
          "{{ int failure; held[{}] = runtime->allocate(runtime->context, {}, sizeof({}), "
          "&failure); status = failure; }}",
          slot, count, type);
    });
    out_.line("if (status) goto {};", strand_.failed);
  }

  void release(int slot) { out_.line("runtime->release(held[{0}]), held[{0}] = 0;", slot); }

  void write(const Alloc& alloc) {
    const Buffer& buffer = alloc.buffer;
    const std::string_view type = info(buffer.symbol.type()).c_name;
    const std::string name = file_.names(buffer.symbol);
    if (buffer.shape.empty()) return out_.line("{} {}[1];", type, name);
    if (!is_pooled(buffer)) {
      return out_.line("_Alignas(64) {} {}[{}];", type, name, on_stack_.at(buffer.symbol));
    }
    const int slot = slots_.try_emplace(buffer.symbol, strand_.slots).first->second;
    strand_.slots = std::max(strand_.slots, slot + 1);
    allocate(slot, type, spell(allocation_count(buffer)));
    out_.line("{} *{}{} = held[{}];", type, buffer.layout.resizable ? "" : "const ", name, slot);
  }

  void write(const Resize& resize) {
    const int slot = slots_.at(resize.buffer);
    const std::string count = evaluate_once(file_, max(resize.count, 0), "count");
    release(slot);
    allocate(slot, info(resize.buffer.type()).c_name, count);
    out_.line("{} = held[{}];", file_.names(resize.buffer), slot);
  }

  void write(const If& branch) {
    nested("if (" + spell(branch.condition) + ")", branch.then);
    if (!branch.otherwise.empty()) nested("else", branch.otherwise);
  }

  void write(const While& loop) {
    out_.line("for (;;) {{");
    out_.line("if (!{}) break;", spell(loop.condition));
    body(loop.body);
    poll();
    out_.close();
  }

  void write(const Check& check) {
    out_.line("if (__builtin_expect(!{}, 0)) {{", spell(check.condition));
    std::vector<std::string> values;
    for (const Expr& value : check.values) values.push_back(spell(value));
    out_.line("status = {};", failure_of(check, values));
    out_.line("goto {};", strand_.failed);
    out_.close();
  }

  void write(const Call& call) {
    ask("call",
        fmt::format(", {} /* {} */, {}, {}", static_cast<int>(call.routine),
                    info(call.routine).name, addresses(call.buffers), integers(call.scalars)));
    out_.line("fuel = 0;");
  }

  void write(const Result& result) {
    const std::string types = array_of("const uint8_t", result.values, [](const Expr& value) {
      return std::to_string(static_cast<int>(value.type()));
    });
    const std::string values = array_of("const ob_scalar", result.values, [&](const Expr& value) {
      return fmt::format("{{.{} = {}}}", is_real(value.type()) ? "real" : "integer", spell(value));
    });
    ask("result", fmt::format(", {}, {}, {}, {}, {}, {}", result.site, result.buffers.size(),
                              addresses(result.buffers), result.values.size(), types, values));
  }

  void write(const Store& store) {
    const std::string value = spell(stored_value(store));
    out_.line("{} = {};", element(store.buffer, store.indices), value);
  }

  void write(const Prefetch& hint) {
    out_.line("__builtin_prefetch(&{});", element(hint.buffer, hint.indices));
  }

  void write(const Signal& signal) {
    out_.line("ob_signal(&progress[{} - {}], {});", pipeline_.var, pipeline_.begin,
              spell(signal.stage));
  }

  void write(const Await& await) {
    const std::string iteration = spell(await.iteration);
    out_.line("ob_await(&progress[{} - {}], {});", iteration, pipeline_.begin, spell(await.stage));
  }

  /// The C compiler keeps an array in registers only if it sees nothing but constant indices.
  [[nodiscard]] bool is_written_out(const For& loop) const {
    const auto length = (loop.range.end - loop.range.begin).as_integer();
    if (!length || *length > 16 * loop.step * loop.lanes.count) return false;
    if (loop.kind == LoopKind::unrolled) return true;
    return loop.kind == LoopKind::vector && !holds<For, While, If>(loop.body) &&
           std::ranges::any_of(buffers_mentioned(loop),
                               [&](const Symbol& b) { return on_stack_.contains(b); });
  }

  void write(const For& loop) {
    if (loop.kind == LoopKind::threaded) return write_threaded(threaded_together(loop));
    const Bounds range = bounds(file_, loop.range);
    if (loop.kind == LoopKind::pipelined) return write_pipelined(loop, range);
    const bool repeats = is_written_out(loop);
    const bool polls = may_run_long(loop);
    if (!polls && !repeats) count_work(range);
    if (loop.kind == LoopKind::vector) {
      return write_vector_loop(
          file_, loop, range, repeats,
          {strand_.failed, [&](const Bounds& inner) { count_work(inner); }, [&] { poll(); }});
    }
    if (repeats) return write_repeated(loop, range);
    if (loop.kind == LoopKind::unrolled) out_.line("#pragma GCC unroll 16");
    out_.line("{} {{", range.head(loop.step));
    body(loop.body);
    if (polls) poll();
    out_.close();
  }

  void write_repeated(const For& loop, const Bounds& range) {
    const std::int64_t length = *(loop.range.end - loop.range.begin).as_integer();
    for (std::int64_t done = 0; done < length; done += loop.step) {
      out_.open();
      out_.line("const int64_t {} = {} + {};", range.var, range.begin, done);
      body(loop.body);
      out_.close();
    }
  }

  /// `write` gives each thread's code, a new strand, which notes any failure in `team`.
  template <class Write>
  void parallel_region(const std::string& count, const Body& statements, const Write& write) {
    file_.library.need_threads();
    const Strand outer = strand_;
    out_.line("ob_team team = {{__INT64_MAX__}};");
    in_callers_mode([&] {
      out_.line("#pragma omp parallel num_threads(runtime->threads) if({} > 1)", count);
      out_.open();
      with_denormals_flushed([&] {
        begin_strand(statements);
        write();
      });
      out_.close();
    });
    strand_ = outer;
    out_.line("fuel = 0;");
    out_.line("if ((status = team.failure)) goto {};", strand_.failed);
  }

  /// The iterations of the nest are numbered in order, and each thread claims runs of them.
  void write_threaded(const std::vector<For>& nest) {
    out_.open();
    std::vector<Bounds> ranges;
    std::vector<std::string> lengths;
    for (const For& loop : nest) {
      const Bounds& range = ranges.emplace_back(bounds(file_, loop.range));
      out_.line("const int64_t {0} = {1} < {2} ? ({2} - {1} - 1) / {3} + 1 : 0;",
                lengths.emplace_back(file_.names.fresh("length")), range.begin, range.end,
                loop.step);
    }
    const std::string count = join(lengths, " * ");
    const Body& statements = nest.back().body;
    if (is_uneven(nest)) {
      out_.line("ob_progress shares[runtime->threads];");
      out_.line("ob_progress *const taken = __builtin_memset(shares, 0, sizeof shares);");
    } else {
      out_.line("ob_progress *const taken = 0;");
    }
    parallel_region(count, statements, [&] {
      strand_.overtaken = "ob_overtaken(&team, number)";
      out_.line("for (ob_claim claim = {{0}}; ob_claim_next(&claim, {}, taken);) {{", count);
      out_.line("for (int64_t number = claim.first, end = claim.end; number < end; ++number) {{");
      out_.line("if ({}) break;", strand_.overtaken);
      std::string place = "number";
      for (std::size_t i = nest.size(); i-- > 0; place += " / " + lengths[i]) {
        out_.line("const int64_t {} = {} + {}{} * {};", ranges[i].var, ranges[i].begin, place,
                  i > 0 ? " % " + lengths[i] : "", nest[i].step);
      }
      nested("", statements);
      poll();
      out_.line("continue;");
      land_failures();
      out_.line("ob_abandon(&team, number, status);");
      out_.close();
      out_.close();
      if (holds<While>(statements)) in_callers_mode([&] { out_.line("ob_join(runtime, &team);"); });
    });
    out_.close();
  }

  /// Threads claim iterations in order, so whatever one awaits has been started by another.
  void write_pipelined(const For& loop, const Bounds& range) {
    pipeline_ = range;
    const std::string count = fmt::format("{} - {}", range.end, range.begin);
    const int slot = strand_.slots++;
    out_.line("if ({} < {}) {{", range.begin, range.end);
    allocate(slot, "ob_progress", count);
    out_.line(
        "ob_progress *const progress = __builtin_memset(held[{}], 0, ({}) * sizeof *progress);",
        slot, count);
    out_.line("int64_t next = {};", range.begin);
    parallel_region(count, loop.body, [&] {
      strand_.polls = false;
      out_.line("while (!ob_overtaken(&team, __INT64_MAX__)) {{");
      out_.line("const int64_t {} = __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED);", range.var);
      out_.line("if ({} >= {}) break;", range.var, range.end);
      nested("", loop.body);
      ask("poll");
      land_failures();
      out_.line("if (status) ob_abandon(&team, {}, status);", range.var);
      out_.line("ob_signal(&progress[{} - {}], __INT64_MAX__);", range.var, range.begin);
      out_.close();
    });
    release(slot);
    out_.close();
  }

  CFile file_;
  SourceText& out_ = file_.out;
  std::unordered_map<Symbol, std::int64_t> on_stack_;
  bool flushes_;
  Strand strand_;
  std::unordered_map<Symbol, int> slots_;  ///< Each pooled allocation's place in `held`.
  Bounds pipeline_;
};

}  // namespace

std::string emit_c(const Program& program) {
  require(program.stage == Stage::placed, "only a placed program can be emitted");
  return Emitter(program).text();
}

}  // namespace outboard::emit
