#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "ir/traverse.hpp"

namespace outboard::analysis {

/// What is declared and known around the statement that a walk has reached. A rewrite takes time in
/// proportion to its program, so a long program is rewritten one isolated nest at a time.
class Scope {
 public:
  explicit Scope(const ir::Program& program);

  /// Each statement in turn gives way to those that `change` returns.
  ir::Body each(const ir::Body& body, const std::function<ir::Body(const ir::Stmt&)>& change);
  /// The statement with its bodies changed, in the knowledge of its range or its condition.
  ir::Stmt inside(const ir::Stmt& stmt, const std::function<ir::Body(const ir::Body&)>& change);
  /// Notes what a statement declares.
  void pass(const ir::Stmt& stmt);

  /// A program that begins with the allocations that the statements use, and ends with them.
  [[nodiscard]] ir::Program isolate(const ir::Body& body) const;
  /// What rewriting that program makes of the statements.
  ir::Body within(const ir::Body& body,
                  const std::function<ir::Program(ir::Program)>& change) const;

  [[nodiscard]] const std::unordered_map<ir::Symbol, ir::Buffer>& buffers() const {
    return buffers_;
  }

 private:
  struct Fact {
    ir::Expr condition;
    std::vector<ir::Symbol> symbols;
  };
  void add_fact(const ir::Expr& condition);

  ir::Program empty_;
  std::unordered_map<ir::Symbol, ir::Buffer> buffers_;
  ir::SymbolSet parameters_;
  std::unordered_map<ir::Symbol, ir::Expr> definitions_;
  std::vector<Fact> facts_;
};

}  // namespace outboard::analysis
