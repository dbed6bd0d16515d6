#include "ir/printer.hpp"
#include "outboard/program.hpp"
#include "program/state.hpp"
#include "program/viewer/page.hpp"
#include "support/files.hpp"

namespace outboard::detail {

std::vector<Site> Workbench::sites() const { return program::sites(*state_); }

std::vector<Site> Workbench::matches(std::string_view name) const {
  return program::matches(*state_, name);
}

std::string Workbench::str() const { return ir::print(state_->draft.program); }

std::string Workbench::source(std::string_view target) const {
  return program::source(*state_, target);
}

std::string Workbench::html() const { return program::viewer::page(*state_); }

void Workbench::view(const std::string& path) const { write_atomically(path, html()); }

void Workbench::save_schedule(const std::string& path) const { save(state_->schedule(), path); }

void Workbench::export_to(const std::string& folder, const ExportOptions& options) const {
  program::export_to(*state_, folder, options);
}

StatePointer Workbench::rewritten(std::string_view name, const Site& site,
                                  const RewriteOptions& options) const {
  return program::rewritten(*state_, name, site, options);
}

StatePointer Workbench::optimized(const std::string& device) const {
  return program::optimized(*state_, device);
}

StatePointer Workbench::replayed(const std::string& path) const {
  return program::replayed(*state_, path);
}

StatePointer Workbench::with_stopwatch() const { return program::with_stopwatch(*state_); }

}  // namespace outboard::detail
