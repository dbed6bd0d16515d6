#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "emit/c_library.hpp"
#include "emit/source_text.hpp"
#include "ir/names.hpp"
#include "ir/vector_loop.hpp"

namespace outboard::emit {

class GpuHost;

/// What the parts of the C emitter share.
struct CFile {
  std::unordered_map<ir::Symbol, ir::Buffer> buffers;
  std::unordered_map<ir::Symbol, std::int64_t> on_stack;  ///< With their lengths.
  bool flushes;  ///< Whether denormals are flushed to zero.
  /// The suffix keeps every name apart from C's keywords and macros, and from the library's.
  ir::Names names{{}, "_"};
  CLibrary library{};
  std::string functions{};  ///< Those of the threaded loops.
  SourceText out{};
  GpuHost* gpu = nullptr;           ///< If the program drives an accelerator.
  bool is_in_threads_loop = false;  ///< In a kernel: in a loop that one thread runs by itself.
  int vector_bytes = 64;
  bool polls = true;  ///< Whether long loops ask now and then if they are to stop.
  /// In a loop of several vectors: what each has its own of, and how the current one's names end.
  const ir::Variation* interleaved = nullptr;
  std::string vector_suffix{};

  [[nodiscard]] std::string name_of(const ir::Symbol& symbol) {
    const bool is_own = interleaved != nullptr && interleaved->varies(symbol);
    return names(symbol) + (is_own ? vector_suffix : "");
  }

  [[nodiscard]] bool is_pooled(const ir::Buffer& allocation) const {
    return allocation.space == ir::Space::host && !allocation.shape.empty() &&
           !on_stack.contains(allocation.symbol);
  }
};

/// The vector loop that a statement is in.
struct VectorContext {
  ir::Variation variation;
  ir::Lanes lanes;
  /// The lanes that are running, as a mask and as bits; empty if all are. A masked loop has only
  /// the bits, which only its stores heed.
  std::string mask{};
  std::string bits{};

  [[nodiscard]] std::string running_bits() const {
    return bits.empty() ? std::to_string((1 << lanes.count) - 1) : bits;
  }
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

  /// The element as an lvalue; in a vector loop, the first lane's.
  std::string element(const ir::Symbol& buffer, const std::vector<ir::Expr>& indices);
  /// Writes the statement that stores a vector to each running lane's element.
  void store(const ir::Symbol& buffer, const std::vector<ir::Expr>& indices, std::string value);
  /// Whether the element of a local is one variable in C: a scalar, or a vector of all the lanes'.
  [[nodiscard]] bool is_whole_local(const ir::Symbol& buffer,
                                    const std::vector<ir::Expr>& indices) const;

 private:
  [[nodiscard]] bool varies(const ir::Expr& expr) const;
  [[nodiscard]] CType type_of(const ir::Expr& expr) const;
  std::string spell(const ir::Expr& expr);
  std::string operation(const ir::Expr& expr, const ir::Op& applied);
  std::optional<std::string> by_constant(const ir::Op& applied, CType type);
  // On an accelerator: gpu_elements.cpp.
  std::string device_element(const ir::Symbol& buffer, const std::vector<ir::Expr>& indices);
  std::string modular(const ir::Expr& index, std::string_view type);

  std::string vector_load(const ir::Load& load, CType type);
  std::string aligned_load(const ir::Load& load, CType type);
  /// How far apart the lanes' elements are, if evenly.
  [[nodiscard]] std::optional<ir::Expr> stride_of(const ir::Symbol& buffer,
                                                  const std::vector<ir::Expr>& indices) const;
  /// The arguments that place a strided or gathered vector.
  std::string scattered(const ir::Symbol& buffer, const std::vector<ir::Expr>& indices);

  CFile& file_;
  const VectorContext* vector_;
  std::unordered_map<ir::Expr, int> uses_;
  std::unordered_map<ir::Expr, std::string> named_;
};

/// Outside a vector loop, or the first lane's value inside one.
std::string spell_scalar(CFile& file, const ir::Expr& expr);
/// An index that keeps the value that it has now.
std::string evaluate_once(CFile& file, const ir::Expr& index, const std::string& hint);

/// Arrays for the runtime, of `int64_t` and of `ob_scalar`.
std::string integer_array(CFile& file, const std::vector<ir::Expr>& values);
std::string scalar_array(CFile& file, const std::vector<ir::Expr>& values);
/// The count, types and values, as a result hands them over.
std::string typed_values(CFile& file, const std::vector<ir::Expr>& values);

/// A loop's variable, and its bounds once they are evaluated.
struct Bounds {
  std::string var;
  std::string begin;
  std::string end;

  [[nodiscard]] std::string head(std::int64_t step) const;
};
Bounds bounds(CFile& file, const ir::Range& range);

/// What a store leaves in its element.
ir::Expr stored_value(const ir::Store& store);
/// The call that makes a check's failure.
std::string failure_of(const ir::Check& check, const std::vector<std::string>& values);

}  // namespace outboard::emit
