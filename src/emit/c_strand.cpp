#include "emit/c_strand.hpp"

namespace outboard::emit {

using namespace ir;

Strand::Strand(CFile& file, const Body& body) : polls(file.polls), file_(file) {
  for_each_stmt(body, [&](const Stmt& stmt) {
    const auto* alloc = stmt.as<Alloc>();
    const auto* loop = stmt.as<For>();
    if (alloc != nullptr && file.is_pooled(alloc->buffer)) {
      slots_.emplace(alloc->buffer.symbol, slots_.size());
    } else if (loop != nullptr && loop->kind == LoopKind::pipelined) {
      slots_.emplace(loop->range.var, slots_.size());
    }
  });
  out_.line("int status = 0;");
  if (!slots_.empty()) out_.line("void *held[{}] = {{0}};", slots_.size());
  if (!file.flushes) return;
  file.library.need_denormal_control();
  out_.line("const int64_t mode = ob_flush_denormals();");
}

void Strand::finish() {
  if (file_.flushes) out_.line("ob_restore_mode(mode);");
}

void Strand::in_callers_mode(const std::function<void()>& write) {
  finish();
  write();
  if (file_.flushes) out_.line("ob_flush_denormals();");
}

void Strand::place_failed_label() {
  out_.line("{}:;", failed_);
  if (slots_.empty()) return;
  out_.line("for (int i = 0; status && i < {}; ++i) runtime->release(held[i]), held[i] = 0;",
            slots_.size());
}

void Strand::ask(std::string_view function, const std::string& arguments, std::string_view table) {
  in_callers_mode(
      [&] { out_.line("status = {0}->{1}({0}->context{2});", table, function, arguments); });
  out_.line("if (status) goto {};", failed_);
}

std::string Strand::allocate(const Symbol& owner, std::string_view type, const std::string& count) {
  std::string place = fmt::format("held[{}]", slots_.at(owner));
  // Taking the address of `status` itself would keep it in memory.
  in_callers_mode([&] {
    out_.line(
        "{{ int failure; {} = runtime->allocate(runtime->context, {}, sizeof({}), &failure); "
        "status = failure; }}",
        place, count, type);
  });
  out_.line("if (status) goto {};", failed_);
  return place;
}

void Strand::release(const Symbol& owner) {
  out_.line("runtime->release(held[{0}]), held[{0}] = 0;", slots_.at(owner));
}

void Strand::poll() {
  if (!polls) return;
  out_.line("if (__builtin_expect(--fuel < 0, 0)) {{");
  out_.line("fuel = {};", full_fuel);
  ask("poll");
  if (!overtaken.empty()) out_.line("if ({}) {{ status = -1; goto {}; }}", overtaken, failed_);
  out_.close();
}

void Strand::count_work(const Bounds& range) {
  if (polls) out_.line("if ({0} < {1}) fuel -= {1} - {0};", range.begin, range.end);
}

}  // namespace outboard::emit
