#include "emit/c_emitter.hpp"

#include <algorithm>

#include "emit/abi.hpp"
#include "emit/c_expressions.hpp"
#include "emit/c_text.hpp"
#include "emit/c_threads.hpp"
#include "emit/c_vector_loop.hpp"
#include "emit/gpu_host.hpp"
#include "emit/loop_shapes.hpp"
#include "emit/storage.hpp"
#include "ir/build.hpp"
#include "ir/symbols.hpp"
#include "support/error.hpp"

namespace outboard::emit {
namespace {

using namespace ir;

/// Writes the statements of one strand.
class Statements {
 public:
  Statements(CFile& file, Strand& strand) : file_(file), strand_(strand) {}

  void nested(const std::string& head, const Body& statements) {
    out_.line("{}{}{{", head, head.empty() ? "" : " ");
    body(statements);
    out_.close();
  }

 private:
  std::string spell(const Expr& expr) { return spell_scalar(file_, expr); }
  std::string element(const Symbol& buffer, const std::vector<Expr>& indices) {
    return CExpressions(file_, nullptr, {}).element(buffer, indices);
  }
  std::string addresses(const std::vector<Symbol>& buffers) {
    return array_of("void *const", buffers, [&](const Symbol& b) { return file_.names(b); });
  }

  void body(const Body& statements) {
    const auto ending = last_mentions(statements);
    for (std::size_t i = 0; i < statements.size(); ++i) {
      if (file_.gpu == nullptr || !file_.gpu->write(statements[i], strand_, write_body_)) {
        std::visit([&](const auto& kind) { write(kind); }, statements[i].node().kind);
      }
      for (const Symbol& buffer : ending[i]) {
        if (file_.gpu != nullptr) file_.gpu->release(buffer, strand_);
        if (file_.is_pooled(file_.buffers.at(buffer))) strand_.release(buffer);
      }
    }
  }

  void write(const Block& block) { nested("", block.body); }
  void write(const Async& async) { nested("", async.body); }
  void write(const Wait& /*the one queue is done*/) {}
  void write(const Barrier& /*thread loops run in turn*/) {}
  void write(const Tune& /*tune*/) { internal_error("only a GPU's kernels are tuned"); }
  void write(const Map& /*map*/) { internal_error("a map reached the emitter"); }
  /// On the host, these two are only of one dense row, and a fill is only of zeros.
  void write(const Copy& copy) {
    require(copy.target_at.size() == file_.buffers.at(copy.target).shape.size(),
            "a host copy was not lowered to loops");
    out_.line("__builtin_memcpy(&{0}, &{1}, sizeof({0}) * ({2}));",
              element(copy.target, copy.target_at), element(copy.source, copy.source_at),
              spell(copy.count));
  }

  void write(const Fill& fill) {
    const Buffer& buffer = file_.buffers.at(fill.buffer);
    require(fill.at.size() + 1 == buffer.shape.size() && fill.value == number(0, fill.value.type()),
            "a host fill was not lowered to loops");
    std::vector<Expr> first = fill.at;
    first.emplace_back(0);
    out_.line("__builtin_memset(&{0}, 0, sizeof({0}) * ({1}));", element(fill.buffer, first),
              spell(buffer.shape.back()));
  }

  void write(const Let& let) {
    const std::string value = spell(let.value);
    out_.line("const {} {} = {};", info(let.var.type()).c_name, file_.names(let.var), bare(value));
  }

  void write(const Alloc& alloc) {
    const Buffer& buffer = alloc.buffer;
    const std::string_view type = info(buffer.symbol.type()).c_name;
    const std::string name = file_.names(buffer.symbol);
    if (buffer.shape.empty()) return out_.line("{} {}[1];", type, name);
    if (!file_.is_pooled(buffer)) {
      return out_.line("_Alignas(64) {} {}[{}];", type, name, file_.on_stack.at(buffer.symbol));
    }
    if (!buffer.layout.halo.empty()) {
      const std::int64_t unit = buffer.layout.alignment;
      const Expr margin = ceil_div(allocation_margin(buffer), unit) * unit;
      const std::string count = spell(allocation_count(buffer) + 2 * margin);
      const std::string block = strand_.allocate(buffer.symbol, type, count);
      return out_.line(
          "{0} *const {1} = ({0} *)__builtin_memset({2}, 0, sizeof({0}) * ({3})) + ({4});", type,
          name, block, count, spell(margin));
    }
    const std::string memory =
        strand_.allocate(buffer.symbol, type, spell(allocation_count(buffer)));
    out_.line("{} *{}{} = {};", type, buffer.layout.resizable ? "" : "const ", name, memory);
  }

  void write(const Resize& resize) {
    const std::string count = evaluate_once(file_, max(resize.count, 0), "count");
    strand_.release(resize.buffer);
    const std::string memory =
        strand_.allocate(resize.buffer, info(resize.buffer.type()).c_name, count);
    out_.line("{} = {};", file_.names(resize.buffer), memory);
  }

  void write(const If& branch) {
    nested("if (" + spell(branch.condition) + ")", branch.then);
    if (!branch.otherwise.empty()) nested("else", branch.otherwise);
  }

  void write(const While& loop) {
    out_.line("for (;;) {{");
    out_.line("if (!{}) break;", spell(loop.condition));
    body(loop.body);
    strand_.poll();
    out_.close();
  }

  void write(const Check& check) {
    out_.line("if (__builtin_expect(!{}, 0)) {{", spell(check.condition));
    std::vector<std::string> values;
    for (const Expr& value : check.values) values.push_back(spell(value));
    out_.line("status = {};", failure_of(check, values));
    out_.line("goto {};", strand_.failed());
    out_.close();
  }

  void write(const Call& call) {
    strand_.ask("call", fmt::format(", {} /* {} */, {}, {}", static_cast<int>(call.routine),
                                    info(call.routine).name, addresses(call.buffers),
                                    integer_array(file_, call.scalars)));
    out_.line("fuel = 0;");
  }

  void write(const Result& result) {
    strand_.ask("result",
                fmt::format(", {}, {}, {}, {}", result.site, result.buffers.size(),
                            addresses(result.buffers), typed_values(file_, result.values)));
  }

  void write(const Exchange& exchange) {
    const auto address = [&](const Exchange::Slice& slice) {
      return fmt::format("{} + ({})", file_.names(slice.buffer),
                         spell(offset_of(file_.buffers.at(slice.buffer), slice.at)));
    };
    strand_.ask("exchange", fmt::format(", {}, {}, {}, {}, {}", exchange.site,
                                        static_cast<int>(exchange.phase), exchange.slices.size(),
                                        array_of("void *const", exchange.slices, address),
                                        spell(exchange.count)));
  }

  void write(const Store& store) {
    const std::string value = spell(stored_value(store));
    out_.line("{} = {};", element(store.buffer, store.indices), bare(value));
  }

  void write(const Prefetch& hint) {
    out_.line("__builtin_prefetch(&{});", element(hint.buffer, hint.indices));
  }

  void write(const Signal& signal) {
    out_.line("ob_signal(&progress[task - first_task], {});", spell(signal.stage));
  }

  void write(const Await& await) {
    const std::string iteration = spell(await.iteration);
    out_.line("ob_await(&progress[{} - first_task], {});", iteration, spell(await.stage));
  }

  /// The C compiler keeps an array in registers only if it sees nothing but constant indices.
  [[nodiscard]] bool is_written_out(const For& loop) const {
    const auto length = (loop.range.end - loop.range.begin).as_integer();
    if (!length || *length > 16 * loop.step * loop.lanes.count) return false;
    if (loop.kind == LoopKind::unrolled) return true;
    return loop.kind == LoopKind::vector && !holds_any<For, While, If>(loop.body) &&
           std::ranges::any_of(buffers_mentioned(loop),
                               [&](const Symbol& b) { return file_.on_stack.contains(b); });
  }

  void write(const For& loop) {
    if (loop.kind == LoopKind::threaded)
      return write_threaded_loop(file_, strand_, loop, write_body_);
    if (loop.kind == LoopKind::pipelined)
      return write_pipelined_loop(file_, strand_, loop, write_body_);
    const Bounds range = bounds(file_, loop.range);
    const bool repeats = is_written_out(loop);
    const bool polls = may_run_long(loop);
    if (!polls && !repeats) strand_.count_work(range);
    if (loop.kind == LoopKind::vector)
      return write_vector_loop(file_, strand_, loop, range, repeats);
    if (repeats) return write_repeated(loop, range);
    if (loop.kind == LoopKind::unrolled) out_.line("#pragma GCC unroll 16");
    out_.line("{} {{", range.head(loop.step));
    body(loop.body);
    if (polls) strand_.poll();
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

  CFile& file_;
  SourceText& out_ = file_.out;
  Strand& strand_;
  BodyWriter write_body_ = [this](const Body& statements, Strand& strand) {
    Statements(file_, strand).nested("", statements);
  };
};

}  // namespace

CFile c_file_for(const Program& program) {
  require(program.stage == Stage::placed, "only a placed program can be emitted");
  return {all_buffers(program), stack_allocations(program.body),
          program.arithmetic == Arithmetic::real};
}

void write_entry_point(CFile& file, const Program& program) {
  SourceText& out = file.out;
  out.line("int {}(const ob_runtime *runtime, const ob_scalar *scalars, void *const *buffers) {{",
           entry_point_name);
  for (std::size_t i = 0; i < program.scalars.size(); ++i) {
    const Symbol& scalar = program.scalars[i];
    out.line("const {} {} = scalars[{}].{};", info(scalar.type()).c_name, file.names(scalar), i,
             is_real(scalar.type()) ? "real" : "integer");
  }
  for (std::size_t i = 0; i < program.buffers.size(); ++i) {
    if (program.buffers[i].mirrors) continue;
    const Symbol& buffer = program.buffers[i].symbol;
    out.line("{} *const {} = buffers[{}];", info(buffer.type()).c_name, file.names(buffer), i);
  }
  if (file.gpu != nullptr) file.gpu->enter();
  out.line("int64_t fuel = {};", full_fuel);
  Strand strand(file, program.body);
  Statements(file, strand).nested("", program.body);
  strand.place_failed_label();
  if (file.gpu != nullptr) file.gpu->leave();
  strand.finish();
  out.line("return status;");
  out.close();
}

std::string emit_c(const Program& program, int vector_bytes, bool polls) {
  CFile file = c_file_for(program);
  file.polls = polls;
  file.vector_bytes = vector_bytes;
  write_entry_point(file, program);
  return file.library.text() + "\n" + file.functions + file.out.str();
}

}  // namespace outboard::emit
