#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "emit/c_library.hpp"
#include "emit/source_text.hpp"
#include "ir/names.hpp"
#include "ir/traverse.hpp"

namespace outboard::emit {

/// What the parts of the C emitter share.
struct CFile {
  std::unordered_map<ir::Symbol, ir::Buffer> buffers;
  /// The suffix keeps every name apart from C's keywords and macros, and from the library's.
  ir::Names names{{}, "_"};
  CLibrary library{};
  SourceText out{};
};

/// The vector loop that a statement is in.
struct VectorContext {
  ir::Symbol var;
  ir::Lanes lanes;
  ir::SymbolSet varying;
};

/// Spells the expressions of one statement. Large shared or deeply nested parts are first written
/// out as constants, so call it before starting the statement's own line.
class CExpressions {
 public:
  CExpressions(CFile& file, const VectorContext* vector, std::span<const ir::Expr> roots);

  /// As a vector if it varies between lanes, else as a scalar.
  std::string operator()(const ir::Expr& expr);
  /// As a vector inside a vector loop, even if it does not vary.
  std::string in_all_lanes(const ir::Expr& expr);
  /// The C type that `operator()` gives.
  CType type_of(const ir::Expr& expr) const;

  /// The element as an lvalue; in a vector loop, the first lane's.
  std::string element(const ir::Symbol& buffer, const std::vector<ir::Expr>& indices);

 private:
  std::string spell(const ir::Expr& expr);
  std::string operation(const ir::Expr& expr, const ir::Op& applied);
  std::string conversion(const ir::Expr& from, CType to);
  std::string vector_load(const ir::Load& load);

  CFile& file_;
  const VectorContext* vector_;
  std::unordered_map<ir::Expr, int> uses_;
  std::unordered_set<ir::Expr> varying_;
  std::unordered_map<ir::Expr, std::string> named_;
};

}  // namespace outboard::emit
