#include <algorithm>
#include <map>

#include "ir/build.hpp"
#include "ir/printer.hpp"
#include "ir/symbols.hpp"
#include "pde/point_checks.hpp"
#include "pde/signature.hpp"
#include "support/error.hpp"

// Lowering proves its bounds for the sizes that it is given. Each proof is a linear inequality in
// one or two sizes, so a program that comes out the same at the corners of a box of sizes serves
// all of that box. If it stays the same for a size beyond any memory, the box is open that way.

namespace outboard::pde::detail {
namespace {

using ir::Symbol;
using outboard::program::Form;
using outboard::program::Parameter;
using std::int64_t;
using Sizes = std::vector<int64_t>;

/// Fewer steps do not repay copying the fields to where they have halos.
constexpr int64_t least_steps_to_copy = 12;
constexpr int64_t beyond_memory = int64_t{1} << 36;

/// The sizes that a caller may choose: those of the grid, and then the others.
class Dimensions {
 public:
  Dimensions(const OperatorData& data, bool is_dense)
      : data_(data), grid_(*data.executable.lowered().parameters.grid()), is_dense_(is_dense) {
    grid_.comm = {};
    grid_.topology.clear();
    for (std::size_t i = 0; i < grid_.shape.size(); ++i)
      all_.push_back({spatial_axis(i), grid_.shape[i]});
    for (const FieldPointer& field : data.named.fields) {
      for (std::size_t i = 0; i < field->axes.size(); ++i) {
        const auto dimension = dimension_of(*field, i);
        if (dimension && std::ranges::count(all_, *dimension) == 0) all_.push_back(*dimension);
      }
    }
    // Lowering drops the loops over no points.
    for (const Dimension& each : all_)
      example_.push_back(std::max<int64_t>(each.example, each.axis == Axis::point ? 1 : 0));
  }

  [[nodiscard]] LoweredOperator lowered() const { return lowered(example_); }

  /// Guards on the shapes of what `lowered()` gives.
  void add_guards(const LoweredOperator& op, outboard::program::Signature& signature) const {
    const std::string text = ir::print(op.program);
    const Box box = widest_box(text);
    std::map<std::size_t, ir::Expr> seen;
    for (std::size_t i = 0; i < op.parameters.fields().size(); ++i) {
      const Field& field = *op.parameters.fields()[i];
      for (std::size_t axis = 0; axis < field.axes.size(); ++axis) {
        const ir::Expr& size = op.parameters.buffers()[i].shape[axis];
        const auto place = position(named(field), axis);
        if (!place) continue;
        const auto [first, is_new] = seen.emplace(*place, size);
        const int64_t low = box.low[*place];
        const int64_t high = box.high[*place];
        if (!is_new) {
          if (first->second != size) signature.guards.push_back({ir::equal(size, first->second)});
        } else if (low == high) {
          signature.guards.push_back({ir::equal(size, low)});
        } else {
          // A loop over points is just as right for none.
          if (low > 1 || field.axes[axis] != Axis::point)
            signature.guards.push_back({ir::at_most(low, size)});
          if (high < beyond_memory) signature.guards.push_back({ir::at_most(size, high)});
        }
      }
    }
  }

 private:
  struct Dimension {
    Axis axis;
    int64_t example;
    const Field* owner = nullptr;  ///< Each has as many levels, or points, as it likes.
    friend bool operator==(const Dimension&, const Dimension&) = default;
  };

  struct Box {
    Sizes low;
    Sizes high;
  };

  static std::optional<Dimension> dimension_of(const Field& field, std::size_t i) {
    const Axis& axis = field.axes[i];
    if ((field.is_ring && i == 0) || axis == Axis::component) return std::nullopt;
    if (axis == Axis::point)
      return Dimension{axis, field.shape[i], field.coordinates ? field.coordinates.get() : &field};
    return Dimension{axis, field.shape[i], is_temporal(axis) ? &field : nullptr};
  }

  [[nodiscard]] std::optional<std::size_t> position(const Field& field, std::size_t axis) const {
    const auto dimension = dimension_of(field, axis);
    if (!dimension) return std::nullopt;
    return std::ranges::find(all_, *dimension) - all_.begin();
  }

  [[nodiscard]] const Field& named(const Field& resized) const { return *origins_.at(&resized); }

  [[nodiscard]] LoweredOperator lowered(const Sizes& sizes) const {
    auto grid = std::make_shared<GridData>(grid_);
    std::copy_n(sizes.begin(), grid->shape.size(), grid->shape.begin());
    Resizing resizing{.grid = grid, .is_dense = is_dense_};
    const auto resize = [&](const FieldPointer& field) {
      FieldDescription description = *field;
      if (field->grid) description.grid = grid;
      if (field->coordinates) description.coordinates = Replacements(resizing)(field->coordinates);
      for (std::size_t i = 0; i < field->axes.size(); ++i) {
        if (const auto place = position(*field, i)) description.shape[i] = sizes[*place];
      }
      const auto resized = std::make_shared<const Field>(description, Location());
      resizing.fields.emplace_back(field, resized);
      origins_[resized.get()] = field.get();
    };
    for (const bool has_points : {false, true}) {
      for (const FieldPointer& field : data_.named.fields) {
        if ((field->coordinates != nullptr) == has_points) resize(field);
      }
    }
    return lower(data_.equations, Replacements(resizing), {});
  }

  [[nodiscard]] bool gives(const Sizes& sizes, const std::string& text) const {
    try {
      return ir::print(lowered(sizes).program) == text;
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::internal) throw;
      return false;
    }
  }

  [[nodiscard]] Box widest_box(const std::string& text) const {
    for (const auto& [keeps_grid, keeps_points] :
         {std::pair(false, false), {false, true}, {true, false}}) {
      std::vector<std::size_t> loose;
      for (std::size_t i = 0; i < all_.size(); ++i) {
        const Axis& axis = all_[i].axis;
        if (is_spatial(axis)      ? !keeps_grid
            : axis == Axis::point ? !keeps_points
                                  : is_temporal(axis))
          loose.push_back(i);
      }
      // A grid of one node has no neighbours, although each of its axes may have one node alone.
      for (const int64_t least : {1, 2}) {
        if (const auto box = box_for(text, loose, least)) return *box;
      }
    }
    return {example_, example_};
  }

  /// The sizes that are not `loose` stay as they are.
  [[nodiscard]] std::optional<Box> box_for(const std::string& text,
                                           const std::vector<std::size_t>& loose,
                                           int64_t least) const {
    Sizes high = example_;
    Sizes low = example_;
    for (const std::size_t i : loose) high[i] = std::max<int64_t>(2 * example_[i], 1 << 11);
    if (!gives(high, text)) return std::nullopt;
    for (const std::size_t i : loose) {
      Sizes probe = high;
      // Most are small, so the search starts from below.
      for (int64_t bad = is_spatial(all_[i].axis) ? least - 1 : 0, step = 1; bad + 1 < low[i];
           step *= 4) {
        probe[i] = std::min(bad + step, (bad + low[i]) / 2);
        (gives(probe, text) ? low[i] : bad) = probe[i];
      }
    }
    for (const std::size_t i : loose) {
      Sizes corner = low;
      corner[i] = beyond_memory;
      if (!gives(corner, text)) {
        corner[i] = high[i];
        if (!gives(corner, text)) return std::nullopt;
      }
      high[i] = corner[i];
    }
    return gives(low, text) ? std::optional(Box{low, high}) : std::nullopt;
  }

  const OperatorData& data_;
  GridData grid_;
  bool is_dense_;
  std::vector<Dimension> all_;
  Sizes example_;
  mutable std::map<const Field*, const Field*> origins_;
};

/// The spacings, or else the origins, that the program uses. Others that are asked for come later
/// among the scalars, so they are not the program's.
std::vector<std::pair<Symbol, double>> geometry(const LoweredOperator& op, bool of_origin) {
  Parameters parameters = op.parameters;
  const GridData& grid = *parameters.grid();
  std::vector<std::pair<Symbol, double>> found;
  for (std::size_t i = 0; i < grid.shape.size(); ++i) {
    const ir::Expr scalar =
        of_origin ? parameters.origin(spatial_axis(i)) : parameters.spacing(spatial_axis(i));
    const Symbol& symbol = scalar.as<ir::Var>()->symbol;
    if (std::ranges::count(op.program.scalars, symbol) > 0)
      found.emplace_back(symbol, of_origin ? grid.origin[i] : grid.spacing[i]);
  }
  return found;
}

void add_geometry(const LoweredOperator& op, outboard::program::Signature& signature) {
  for (const bool of_origin : {false, true}) {
    for (const auto& [scalar, value] : geometry(op, of_origin)) {
      signature.parameters.push_back({.path = scalar.name(), .parts = {scalar}});
      if (!of_origin) signature.guards.push_back({ir::less(ir::number(0, ir::Type::f64), scalar)});
    }
  }
}

/// The strides that `Field` would choose.
void derive_strides(const LoweredOperator& op, outboard::program::Signature& signature) {
  ir::SymbolSet known;
  for (std::size_t i = 0; i < op.parameters.fields().size(); ++i) {
    const Field& field = *op.parameters.fields()[i];
    const ir::Buffer& buffer = op.parameters.buffers()[i];
    const std::vector<ir::Expr>& strides = buffer.layout.strides;
    for (std::size_t axis = strides.size(); axis-- > 1;) {
      ir::Expr length = buffer.shape[axis] + field.halo()[axis];
      if (is_spatial(field.axes[axis]) && axis + 1 == strides.size()) {
        const ir::Expr lines = ir::ceil_div(length, field.alignment());
        length =
            ir::select(ir::equal(ir::floor_mod(lines, 4), 0), lines + 1, lines) * field.alignment();
      } else if (is_spatial(field.axes[axis])) {
        length = ir::floor_div(length, 2) * 2 + 1;
      }
      const Symbol& stride = strides[axis - 1].as<ir::Var>()->symbol;
      if (known.insert(stride).second)
        signature.derived.emplace_back(stride, length * strides[axis]);
    }
  }
}

/// The fields by name, then the constants by name, the grid's numbers and the run's.
void put_in_order(const LoweredOperator& op, std::vector<Parameter>& parameters,
                  std::size_t geometry_from) {
  Parameters own = op.parameters;
  const std::array<ir::Expr, 3> run{own.time_m(), own.time_M(), own.spacing(Axis::time)};
  const auto is_of_run = [&](const Parameter& each) {
    return !each.is_array && std::ranges::count(run, ir::Expr(each.parts[0])) > 0;
  };
  const auto geometry = parameters.begin() + static_cast<std::ptrdiff_t>(geometry_from);
  const auto steps = std::find_if(parameters.begin(), geometry, is_of_run);
  std::stable_sort(parameters.begin(), steps, [](const Parameter& a, const Parameter& b) {
    return a.is_array != b.is_array ? a.is_array : a.path < b.path;
  });
  // Fortran cannot tell `time_m` from `time_M`.
  for (Parameter& each : std::span(steps, geometry)) {
    if (ir::Expr(each.parts[0]) != run[2])
      each.path = ir::Expr(each.parts[0]) == run[0] ? "first_step" : "last_step";
  }
  std::rotate(steps, geometry, parameters.end());
}

Form form_of(const LoweredOperator& op, const Dimensions& dimensions) {
  Form form{{.program = op.program, .lines = op.lines, .is_operator = true},
            {op.parameters.scalar_values({.dt = 1})},
            signature_of(op)};
  ir::Body& body = form.subject.program.body;
  const ir::Body checks = point_checks(op);
  body.insert(body.begin(), checks.begin(), checks.end());
  // The guards on steps mean nothing until the shapes are right.
  const auto later = std::exchange(form.signature.guards, {});
  dimensions.add_guards(op, form.signature);
  form.signature.guards.insert(form.signature.guards.end(), later.begin(), later.end());
  const std::size_t count = form.signature.parameters.size();
  add_geometry(op, form.signature);
  put_in_order(op, form.signature.parameters, count);
  derive_strides(op, form.signature);
  return form;
}

/// With the example's strides and equal spacings built in, as a run in Outboard has for a large
/// grid.
Form specialised(Form form, const LoweredOperator& op) {
  ir::Program& program = form.subject.program;
  ir::Substitution known;
  const auto assume = [&](const Symbol& scalar, const ir::Expr& value) {
    known.emplace(scalar, value);
    form.signature.guards.push_back({ir::equal(scalar, value)});
  };
  for (const auto& [stride, formula] : form.signature.derived) {
    const auto place = std::ranges::find(program.scalars, stride) - program.scalars.begin();
    assume(stride, form.example.scalars.at(place).integer);
  }
  const auto spacings = geometry(op, false);
  for (const auto& [scalar, value] : spacings) {
    const auto first = std::ranges::find(spacings, value, &std::pair<Symbol, double>::second);
    if (first->first != scalar) assume(scalar, first->first);
  }
  program.body = ir::substitute(program.body, known);
  for (ir::Buffer& buffer : program.buffers)
    buffer = map_expressions(buffer, [&](const ir::Expr& e) { return ir::substitute(e, known); });
  return form;
}

/// Lets each field be a section of a larger array, such as one with its owner's halo.
Form with_gaps(Form form, const LoweredOperator& op) {
  ir::Program& program = form.subject.program;
  for (std::size_t i = 0; i < program.buffers.size(); ++i) {
    if (!op.parameters.fields()[i]->is_on_grid()) continue;
    ir::Buffer& buffer = program.buffers[i];
    for (std::size_t axis = 1; axis < buffer.shape.size(); ++axis) {
      buffer.layout.strides.emplace_back(
          program.scalars.emplace_back(buffer.symbol.name() + "_stride", ir::Type::i64));
      form.example.scalars.emplace_back();
    }
    buffer.layout.strides.emplace_back(1);
    std::ranges::find(form.signature.parameters, buffer.symbol, &Parameter::buffer)->strides =
        buffer.layout.strides;
  }
  return form;
}

bool has_strides_built_in(const ir::Buffer& buffer) {
  return buffer.layout.strides.size() > 1 && buffer.layout.strides[0].as_integer();
}

}  // namespace

std::vector<Form> forms_of(const OperatorData& data) {
  for (const FieldPointer& field : data.named.fields) {
    if (field->blocks() == nullptr) continue;
    fail(Error::Kind::unsupported, {}, "export: {} is stored in blocks.\nGive it no storage.",
         field->title());
  }
  std::vector<Form> forms;
  const LoweredOperator& usual = data.executable.lowered();
  if (usual.has_steps && !usual.parameters.grid()->shape.empty()) {
    const Dimensions dimensions(data, false);
    const LoweredOperator op = dimensions.lowered();
    Form padded = form_of(op, dimensions);
    Parameters parameters = op.parameters;
    padded.signature.guards.push_back(
        {ir::at_most(least_steps_to_copy - 1, parameters.time_M() - parameters.time_m())});
    if (std::ranges::any_of(usual.program.buffers, has_strides_built_in))
      forms.push_back(specialised(padded, op));
    forms.push_back(std::move(padded));
  }
  const Dimensions dimensions(data, true);
  const LoweredOperator op = dimensions.lowered();
  forms.push_back(with_gaps(form_of(op, dimensions), op));
  forms.back().tiles_in_time = false;
  return forms;
}

}  // namespace outboard::pde::detail
