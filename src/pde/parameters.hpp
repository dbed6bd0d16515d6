#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "ir/program.hpp"
#include "pde/nodes.hpp"

namespace outboard::pde::detail {

/// What one call of `apply` decides.
struct RunValues {
  std::int64_t time_m = 0;
  std::int64_t time_M = 0;
  double dt = 0;
};

/// The parameters of an operator's program, made as lowering asks for them, and where the value
/// of each comes from.
class Parameters {
 public:
  explicit Parameters(std::shared_ptr<const GridData> grid);

  [[nodiscard]] const std::shared_ptr<const GridData>& grid() const { return grid_; }

  ir::Expr time_m() { return scalar("time_m", ir::Type::i64, &RunValues::time_m); }
  ir::Expr time_M() { return scalar("time_M", ir::Type::i64, &RunValues::time_M); }
  /// Of a grid axis.
  ir::Expr size(Axis axis);
  // These three are f64, whatever the grid's type.
  ir::Expr spacing(Axis axis);
  ir::Expr origin(Axis axis);
  ir::Expr constant(const std::shared_ptr<ConstantData>& data);

  ir::Buffer buffer(const std::shared_ptr<const Field>& field);
  /// The field behind a buffer, or null for one that is not a parameter.
  [[nodiscard]] const Field* field(const ir::Symbol& buffer) const;

  [[nodiscard]] bool uses_dt() const { return by_name_.contains("dt"); }
  [[nodiscard]] const std::vector<ir::Symbol>& scalars() const { return scalars_; }
  [[nodiscard]] const std::vector<ir::Buffer>& buffers() const { return buffers_; }
  [[nodiscard]] ir::Arguments arguments(const RunValues& run) const;

 private:
  using Source = std::variant<ir::Value, std::int64_t RunValues::*, double RunValues::*,
                              std::shared_ptr<ConstantData>>;

  ir::Expr scalar(const std::string& name, ir::Type type, const Source& source);
  ir::Expr add_scalar(const std::string& name, ir::Type type, const Source& source);
  ir::Expr stride(const Field& field, std::size_t axis);

  std::shared_ptr<const GridData> grid_;
  bool specialised_;
  std::vector<ir::Symbol> scalars_;
  std::vector<Source> sources_;
  std::map<std::string, ir::Expr> by_name_;
  std::map<const ConstantData*, ir::Expr> constants_;
  std::vector<ir::Buffer> buffers_;
  std::vector<std::shared_ptr<const Field>> fields_;
};

}  // namespace outboard::pde::detail
