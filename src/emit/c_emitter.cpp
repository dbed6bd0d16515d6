#include "emit/c_emitter.hpp"

#include <algorithm>
#include <utility>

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
    out_.line("int64_t fuel = {};", full_fuel);
    with_denormals_flushed([&] {
      begin_strand(program.body);
      nested("", program.body);
      land_failures();
    });
    out_.line("return status;");
    out_.close();
  }

  [[nodiscard]] std::string text() const {
    return file_.library.text() + "\n" + functions_ + out_.str();
  }

 private:
  /// The code that one thread runs: the whole function, or its part of a loop on threads. It has
  /// its own `status`, `fuel` and `held`, which lists the allocations that a failure must release.
  struct Strand {
    std::string failed;       ///< The label that a failure goes to, once `status` is set.
    std::string overtaken{};  ///< True once an earlier iteration has failed.
    int slots = 0;
    bool polls = true;
  };

  /// A function, and the call of it.
  struct Outlined {
    std::string name;
    std::string parameters{};
    std::string arguments{};

    void add(const std::string& parameter, const std::string& argument) {
      parameters += ", " + parameter;
      arguments += ", " + argument;
    }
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

  void parallel_region(const std::string& condition) {
    out_.line("#pragma omp parallel num_threads(runtime->threads) if({})", condition);
  }

  /// The nest becomes a function, which the calling thread runs alone if there is nothing to share.
  void write_threaded(const std::vector<For>& nest) {
    file_.library.need_threads();
    out_.open();
    Outlined part{file_.names.fresh("part_of_" + nest[0].range.var.name())};
    std::vector<std::string> lengths;
    for (const For& loop : nest) {
      const Bounds range = bounds(file_, loop.range);
      out_.line("const int64_t {0} = {1} < {2} ? ({2} - {1} - 1) / {3} + 1 : 0;",
                lengths.emplace_back(file_.names.fresh("length")), range.begin, range.end,
                loop.step);
      part.add(fmt::format("int64_t begin{}", lengths.size() - 1), range.begin);
      part.add(fmt::format("int64_t length{}", lengths.size() - 1), lengths.back());
    }
    outline(nest, part);
    out_.line("ob_team team = {{__INT64_MAX__}};");
    out_.line("if ({} <= 1 || runtime->threads == 1) {{", join(lengths, " * "));
    in_callers_mode([&] {
      out_.line("fuel = {}(runtime, &team, 0, 1, 0, fuel{});", part.name, part.arguments);
    });
    out_.line("}} else {{");
    const bool balances = is_uneven(nest);
    if (balances) {
      out_.line("ob_progress shares[runtime->threads];");
      out_.line("ob_progress *const taken = __builtin_memset(shares, 0, sizeof shares);");
    }
    in_callers_mode([&] {
      parallel_region("1");
      out_.line("{}(runtime, &team, omp_get_thread_num(), omp_get_num_threads(), {}, {}{});",
                part.name, balances ? "taken" : "0", full_fuel, part.arguments);
    });
    out_.line("fuel = 0;");
    out_.close();
    out_.line("if ((status = team.failure)) goto {};", strand_.failed);
    out_.close();
  }

  /// The iterations of the nest are numbered in order, and each thread claims runs of them.
  void outline(const std::vector<For>& nest, Outlined& part) {
    const Body& statements = nest.back().body;
    SourceText caller = std::exchange(out_, {});
    const Strand outer = strand_;
    const std::string locals = capture(nest, part);
    out_.line(
        "OB_OUTLINE int64_t {}(const ob_runtime *runtime, ob_team *team, int thread, int threads, "
        "ob_progress *taken, int64_t fuel{}) {{",
        part.name, part.parameters);
    if (!locals.empty()) out_.line("{}", locals);
    with_denormals_flushed([&] {
      begin_strand(statements);
      strand_.overtaken = "ob_overtaken(team, number)";
      std::string count = "length0";
      for (std::size_t i = 1; i < nest.size(); ++i) count += fmt::format(" * length{}", i);
      out_.line(
          "for (ob_claim claim = {{0}}; ob_claim_next(&claim, {}, thread, threads, taken);) {{",
          count);
      out_.line("for (int64_t number = claim.first, end = claim.end; number < end; ++number) {{");
      out_.line("if ({}) break;", strand_.overtaken);
      std::string place = "number";
      for (std::size_t i = nest.size(); i-- > 0; place += fmt::format(" / length{}", i)) {
        out_.line("const int64_t {} = begin{} + {}{} * {};", file_.names(nest[i].range.var), i,
                  place, i > 0 ? fmt::format(" % length{}", i) : "", nest[i].step);
      }
      nested("", statements);
      poll();
      out_.line("continue;");
      land_failures();
      out_.line("ob_abandon(team, number, status);");
      out_.close();
      out_.close();
    });
    if (holds<While>(statements)) out_.line("ob_join(runtime, team, thread, threads);");
    out_.line("return fuel;");
    out_.close();
    functions_ += std::exchange(out_, std::move(caller)).str();
    strand_ = outer;
  }

  /// Passes what the nest uses under the same names. A local that it only reads goes by value, so
  /// that the caller may keep it in a register; the text returned declares those.
  std::string capture(const std::vector<For>& nest, Outlined& part) {
    const Captures used = captures(nest, file_.buffers);
    std::string locals;
    for (const Symbol& symbol : used.symbols) {
      const std::string name = file_.names(symbol);
      const std::string_view type = info(symbol.type()).c_name;
      const auto buffer = file_.buffers.find(symbol);
      if (buffer == file_.buffers.end()) {
        part.add(fmt::format("{} {}", type, name), name);
      } else if (!buffer->second.shape.empty() || used.stored.contains(symbol)) {
        part.add(fmt::format("{} *{}", type, name), name);
      } else {
        part.add(fmt::format("{} {}value", type, name), name + "[0]");
        locals += fmt::format("const {0} {1}[1] = {{{1}value}}; ", type, name);
      }
    }
    return locals;
  }

  /// Threads claim iterations in order, so whatever one awaits has been started by another.
  void write_pipelined(const For& loop, const Bounds& range) {
    file_.library.need_threads();
    pipeline_ = range;
    const std::string count = fmt::format("{} - {}", range.end, range.begin);
    const int slot = strand_.slots++;
    out_.line("if ({} < {}) {{", range.begin, range.end);
    allocate(slot, "ob_progress", count);
    out_.line(
        "ob_progress *const progress = __builtin_memset(held[{}], 0, ({}) * sizeof *progress);",
        slot, count);
    out_.line("int64_t next = {};", range.begin);
    out_.line("ob_team team = {{__INT64_MAX__}};");
    const Strand outer = strand_;
    in_callers_mode([&] {
      parallel_region(count + " > 1");
      out_.open();
      with_denormals_flushed([&] { write_tasks(loop, range); });
      out_.close();
    });
    strand_ = outer;
    out_.line("if ((status = team.failure)) goto {};", strand_.failed);
    release(slot);
    out_.close();
  }

  void write_tasks(const For& loop, const Bounds& range) {
    out_.line("int64_t fuel = 0;");
    begin_strand(loop.body);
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
  }

  CFile file_;
  std::string functions_;  ///< Those of the threaded loops.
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
