#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/sums.hpp"
#include "ir/program.hpp"
#include "program/sites.hpp"
#include "program/stablehlo/bounds.hpp"
#include "program/stablehlo/builder.hpp"

namespace outboard::program::stablehlo {

/// Runs a program on tensors that stand for its buffers. Each range of a map, a reduction or a
/// parallel loop opens a *lane*: an axis along which all its points are computed at once. A range
/// whose length varies gets the most that it can have, and a mask. Other loops become `while`.
///
/// The program has no copies, fills or results, and its calls take whole buffers: see `simplified`.
class Translator {
 public:
  Translator(Builder& builder, const ir::Program& program, const Lines& lines);

  void set_scalar(const ir::Symbol& scalar, const Tensor& value);
  /// The tensor has the buffer's own axes, without a halo.
  void set_buffer(const ir::Buffer& buffer, const Tensor& elements);
  void run(const ir::Body& body);

  [[nodiscard]] const Tensor& elements(const ir::Symbol& buffer) const;
  /// 0, or the number of the first check to fail, which counts from 1 among `checks`.
  [[nodiscard]] const Tensor& status() const { return elements(status_); }
  [[nodiscard]] const std::vector<ir::Check>& checks() const { return checks_; }

 private:
  /// A value at every point. Its tensor has an axis for just the lanes along which it varies.
  struct Wide {
    Tensor tensor;
    Integers lanes{};  ///< Ascending.
  };
  struct Lane {
    ir::Symbol var;  ///< Counts from 0.
    std::int64_t length;
    bool is_independent;  ///< No two of its points assign to one element.
  };
  struct Memory {
    ir::Layout layout;
    std::size_t lanes;  ///< It was allocated inside so many, and has a leading axis for each.
    Tensor tensor;
  };
  /// The part of a buffer's axis that an access covers, where that is regular.
  struct Stretch {
    ir::Expr begin;  ///< Its lowest index, once the margins have been added.
    std::int64_t length = 1;
    std::int64_t step = 1;
    std::optional<std::int64_t> lane{};
    std::int64_t low_margin = 0;
    std::int64_t high_margin = 0;
  };
  using Window = std::vector<Stretch>;
  using Place = std::vector<analysis::Sum>;
  using Action = std::function<void()>;

  // values.cpp
  Wide value(const ir::Expr& expr);
  Wide operation(const ir::Expr& expr, const ir::Op& applied);
  Wide quotient(const Wide& dividend, const Wide& divisor);
  Wide reduction(const ir::Reduce& reduce);
  std::optional<Wide> contraction(const ir::Reduce& reduce);
  Wide apply(ir::OpCode code, const std::vector<Wide>& operands);
  Wide reduced(ir::OpCode code, const Wide& operand, const Integers& lanes);
  Tensor spread(const Wide& wide, const Integers& lanes);
  [[nodiscard]] Integers shape_of(const Integers& lanes) const;
  static Integers united(const Integers& a, const Integers& b);
  /// The tensor's axes belong to these lanes, which are in any order.
  Wide in_order(const Tensor& tensor, Integers lanes);
  /// `otherwise` takes its place at the points that are masked out.
  Wide where_active(const Wide& wide, const ir::Value& otherwise);
  /// Whether it holds at any point that is not masked out.
  Tensor anywhere(const Wide& condition);

  /// In terms of lanes, and of what has no definition.
  [[nodiscard]] analysis::Sum resolved(const ir::Expr& index) const;
  [[nodiscard]] std::optional<std::int64_t> most(const ir::Expr& size) const;
  /// `resolved`, in terms that keep their present values when memory changes.
  analysis::Sum pinned(const ir::Expr& index);
  void define(const ir::Symbol& variable, const analysis::Sum& sum);
  /// Calls `inside` in a lane for the range, unless that is sure to be empty.
  void in_lane(const ir::Range& range, std::int64_t step, bool is_independent,
               const Action& inside);
  void masked(const Wide& condition, const Action& inside);

  // memory.cpp
  [[nodiscard]] Place place_of(const Memory& memory, const std::vector<ir::Expr>& indices) const;
  std::optional<Window> window_of(const Memory& memory, const Place& place);
  void add_margins(Stretch& stretch, std::int64_t size, std::int64_t halo) const;
  Wide positions(const Memory& memory, const Place& place);
  Wide load(const ir::Load& access);
  Wide read(const Tensor& tensor, const Window& window);
  /// Gives what carries the store out, with the values of now.
  Action prepare(const ir::Store& store);
  Tensor write(const Tensor& tensor, const Window& window, const Wide& update,
               std::optional<ir::OpCode> accumulate);
  Tensor scatter(const Tensor& tensor, const Wide& places, const Wide& update,
                 std::optional<ir::OpCode> accumulate);

  // statements.cpp
  void execute(const ir::Let& let);
  void execute(const ir::Alloc& alloc);
  void execute(const ir::If& branch);
  void execute(const ir::While& loop);
  void execute(const ir::For& loop);
  void execute(const ir::Map& map, std::size_t opened = 0);
  void execute(const ir::Check& check);
  void execute(const ir::Call& call);
  void execute_in_order(const ir::For& loop);
  [[nodiscard]] bool is_cheaper_masked(const ir::If& branch) const;
  [[nodiscard]] std::vector<ir::Symbol> changed_by(const ir::Body& body) const;
  [[nodiscard]] Tensors state_of(const std::vector<ir::Symbol>& buffers) const;
  void set_state(const std::vector<ir::Symbol>& buffers, const Tensors& state);
  Tensor unless_failed(const Tensor& condition);
  [[nodiscard]] Location line_of(const ir::Symbol& symbol) const;

  Builder& builder_;
  const Lines& lines_;
  ir::Arithmetic arithmetic_;
  Bounds bounds_;
  std::vector<Lane> lanes_;
  std::optional<Wide> mask_;
  std::unordered_map<ir::Symbol, Wide> variables_;
  std::unordered_map<ir::Symbol, analysis::Sum> definitions_;  ///< Of indices.
  std::unordered_map<ir::Symbol, Memory> memories_;
  std::unordered_map<ir::Expr, Wide> values_;  ///< Since memory, the mask or the region changed.
  ir::Symbol status_{"status", ir::Type::i32};
  std::vector<ir::Check> checks_;
};

}  // namespace outboard::program::stablehlo
