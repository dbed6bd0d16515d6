#include "pde/block_store.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "compile/cpu_pipeline.hpp"
#include "device/cpu/host.hpp"
#include "ir/build.hpp"
#include "ir/traverse.hpp"
#include "support/memo.hpp"
#include "transform/block_floats.hpp"

namespace outboard::pde::detail {
namespace {

using ir::Symbol;
using ir::Type;
using transform::BlockFormat;

/// Programs that take the sizes, and then for the values and each part all strides but the last.
class Conversions {
 public:
  Conversions(BlockFormat format, Type type, std::size_t rank)
      : format_(format), values_("values", type) {
    std::vector<ir::Expr> shape;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      shape.push_back(scalar("n"));
      place_.emplace_back(ranges_.emplace_back(Symbol("i", Type::i64), 0, shape.back()).var);
    }
    row_.assign(place_.begin(), place_.end() - 1);
    for (const Symbol& symbol : {values_, codes_, scales_, biases_}) {
      if (symbol == scales_) shape.pop_back();
      ir::Buffer& buffer = program_.buffers.emplace_back(symbol, shape);
      while (buffer.layout.strides.size() + 1 < shape.size())
        buffer.layout.strides.push_back(scalar("stride"));
      buffer.layout.strides.emplace_back(1);
    }
  }

  ir::Program decoding() {
    program_.body = {ir::Map{ranges_, {{values_, place_, stored(place_.back())}}}};
    return program_;
  }

  /// A row that still has its decoded values keeps its codes, so reading it loses nothing.
  ir::Program encoding() {
    const Symbol changes("changes", values_.type());
    const transform::BlockValues block{
        0, ranges_.back().end, [&](const ir::Expr& k) { return ir::load(values_, in_row(k)); }};
    const Symbol k("k", Type::i64);
    const ir::Expr now = block.at(k);
    const ir::Expr before = stored(k);
    const ir::Expr differs = unequal(now, before) && (equal(now, now) || equal(before, before));
    const ir::Expr zero = ir::real(0, now.type());
    const ir::Expr any = ir::reduce(ir::OpCode::max, {k, 0, block.end},
                                    select(differs, ir::real(1, now.type()), zero));
    const std::vector rows(ranges_.begin(), ranges_.end() - 1);
    program_.body = {ir::Alloc{{changes, program_.buffers.back().shape}},
                     ir::Map{rows, {{changes, row_, any}}}};
    const auto update = [&](const Symbol& part, const ir::Expr& value) {
      const std::vector<ir::Expr>& at = part == codes_ ? place_ : row_;
      const ir::Expr kept = select(less(zero, ir::load(changes, row_)), value, ir::load(part, at));
      ir::append(program_.body,
                 ir::duplicate({ir::Map{part == codes_ ? ranges_ : rows, {{part, at, kept}}}}));
    };
    const ir::Expr bias = ir::load(biases_, row_);
    update(biases_, transform::block_bias(lowest(block), highest(block)));
    update(scales_, transform::block_scale(highest(block), bias));
    update(codes_, encoded(format_, ir::load(values_, place_), ir::load(scales_, row_), bias));
    return program_;
  }

 private:
  ir::Expr scalar(const char* name) { return program_.scalars.emplace_back(name, Type::i64); }

  [[nodiscard]] std::vector<ir::Expr> in_row(const ir::Expr& index) const {
    std::vector<ir::Expr> place = row_;
    place.push_back(index);
    return place;
  }

  [[nodiscard]] ir::Expr stored(const ir::Expr& index) const {
    return decoded(format_, ir::load(codes_, in_row(index)), ir::load(scales_, row_),
                   ir::load(biases_, row_), values_.type());
  }

  BlockFormat format_;
  Symbol values_;
  Symbol codes_{"codes", Type::i16};
  Symbol scales_{"scales", Type::f64};
  Symbol biases_{"biases", Type::f64};
  std::vector<ir::Range> ranges_;
  std::vector<ir::Expr> place_;
  std::vector<ir::Expr> row_;
  ir::Program program_;
};

const runtime::Kernel& block_kernel(const Field& field, bool encodes) {
  // Never destroyed, as fields may outlive static destructors.
  static const auto* const kernels =
      new Memo<std::tuple<BlockFormat, DType, std::size_t, bool>, runtime::Kernel>;
  const BlockFormat format = transform::block_format(field.storage);
  return kernels->get({format, field.dtype, field.shape.size(), encodes}, [&] {
    Conversions programs(format, type_of(field.dtype), field.shape.size());
    return compile::compile_for_cpu(encodes ? programs.encoding() : programs.decoding(),
                                    {.tile_in_time = false, .paces_time_loops = false});
  });
}

}  // namespace

BlockStore::BlockStore(const Field& field, Parts parts, FieldPointer staging)
    : field_(field), parts_(std::move(parts)), staging_(std::move(staging)) {}

bool BlockStore::is_blank() const {
  const std::scoped_lock lock(mutex_);
  return !copy_ && std::ranges::all_of(parts_, &Field::is_blank);
}

std::shared_ptr<std::byte> BlockStore::decoded(const Location& where) {
  const std::scoped_lock lock(mutex_);
  if (copy_ && runs_ == 0) return copy_;
  std::shared_ptr<std::byte> origin = copy_ ? copy_ : field_.plain_zeros(where);
  convert(Way::decode, origin.get(), where);
  return copy_ = std::move(origin);
}

void BlockStore::encode(const Location& where) {
  const std::scoped_lock lock(mutex_);
  if (!copy_ || runs_ > 0) return;
  const bool is_held = copy_.use_count() > 1;
  convert(Way::encode, copy_.get(), where);
  if (!is_held) copy_ = nullptr;
}

void BlockStore::begin_run(const Location& where) {
  encode(where);
  const std::scoped_lock lock(mutex_);
  ++runs_;
}

void BlockStore::end_run(const Location& where) {
  const std::scoped_lock lock(mutex_);
  --runs_;
  // If decoding fails, an outdated copy must not count.
  std::shared_ptr<std::byte> copy = std::move(copy_);
  if (copy.use_count() <= 1) return;
  convert(Way::decode, copy.get(), where);
  copy_ = std::move(copy);
}

void BlockStore::convert(Way way, std::byte* origin, const Location& where) const {
  const runtime::Kernel& kernel = block_kernel(field_, way == Way::encode);
  ir::Arguments arguments;
  const auto add = [&](const Field& field, std::byte* first) {
    for (std::size_t axis = 0; axis + 1 < field.shape.size(); ++axis)
      arguments.scalars.push_back(ir::Value::of_integer(field.strides()[axis]));
    arguments.buffers.push_back(first);
  };
  for (const std::int64_t size : field_.shape)
    arguments.scalars.push_back(ir::Value::of_integer(size));
  add(field_, origin);
  for (const FieldPointer& part : parts_) {
    add(*part, part->origin(where).get());
    if (way == Way::encode) part->written_on_host();
  }
  kernel.run(arguments, {}, cpu::thread_count());
}

}  // namespace outboard::pde::detail
