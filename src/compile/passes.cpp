#include "compile/passes.hpp"

#include <utility>

#include "ir/printer.hpp"
#include "ir/verifier.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace outboard::compile {

Passes::Passes(ir::Program program) { accept("the front door", std::move(program)); }

void Passes::accept(std::string_view name, ir::Program result) {
  const std::chrono::duration<double, std::milli> time =
      std::chrono::steady_clock::now() - started_;
  if (logging(LogTopic::passes)) {
    const bool changed = result.body != program_.body || result.stage != program_.stage;
    log(LogTopic::passes, fmt::format("{}: {:.1f} ms{}", name, time.count(),
                                      changed ? "\n" + ir::print(result) : ""));
  }
  if (const auto fault = ir::verify(result)) {
    throw InternalError(fmt::format("{} made an ill-formed program: {}", name, *fault));
  }
  program_ = std::move(result);
  started_ = std::chrono::steady_clock::now();
}

}  // namespace outboard::compile
