#include "array/callbacks.hpp"

#include <cstring>
#include "array/control.hpp"
#include "array/execute.hpp"
#include "array/trace.hpp"
#include "device/cpu/pool.hpp"
#include "ir/build.hpp"
#include "ir/callbacks.hpp"
#include "outboard/array/elementwise.hpp"
#include "outboard/array/making.hpp"
#include "support/error.hpp"

namespace outboard::array {

// The slices are a list of all the arguments' sizes, then the arguments, and then the results.

namespace {

ir::Symbol mailbox(Shape shape, DType dtype) {
  shape.emplace_back(is_complex(dtype) ? 2 : 1);
  const ir::Symbol symbol("mailbox", type_of(dtype));
  Trace::current().emit(ir::Alloc{{symbol, shape, {}, ir::Space::host}});
  return symbol;
}

void post(const ir::Symbol& box, const std::vector<ir::Range>& ranges, const Number& number) {
  ir::Map map{ranges, {}};
  for (int part = 0; part < (number.imaginary ? 2 : 1); ++part) {
    ir::Store store{box, {}, part == 0 ? number.real : *number.imaginary};
    for (const ir::Range& range : ranges) store.indices.emplace_back(range.var);
    store.indices.emplace_back(part);
    map.stores.push_back(store);
  }
  if (!ranges.empty()) return Trace::current().emit(map);
  for (const ir::Store& store : map.stores) Trace::current().emit(store);
}

ir::Symbol posted(const Array& array) {
  const ir::Symbol box = mailbox(shape_of(array), array.dtype());
  std::vector<ir::Range> ranges;
  Place place;
  for (const ir::Expr& size : shape_of(array))
    place.emplace_back(ranges.emplace_back(ir::Range{{"i", ir::Type::i64}, 0, size}).var);
  post(box, ranges, element(array, place));
  return box;
}

}  // namespace

void Callback::answer(std::span<void* const> slices) const {
  const auto* sizes = static_cast<const std::int64_t*>(slices[0]);
  std::vector<Returned> given;
  for (const auto& [number, axes] : arguments) {
    Strided copy{number.dtype, {}, {sizes, sizes + axes}, std::vector<std::int64_t>(axes)};
    sizes += axes;
    std::int64_t bytes = bytes_of(number.dtype);
    for (std::size_t axis = axes; axis-- > 0; bytes *= copy.shape[axis]) copy.strides[axis] = bytes;
    copy.first = cpu::take_shared_block(bytes);
    std::memcpy(copy.first.get(), slices[1 + given.size()], bytes);
    // A change would be lost, where the function itself would have made it in the original.
    copy.writable = false;
    given.push_back({number.form, std::move(copy)});
  }
  action(given, slices.subspan(1 + given.size()));
}

std::vector<Array> call_on_host(Callback callback, const std::vector<Array>& arguments) {
  std::vector<Array> results;
  perform("host", [&] {
    Trace& trace = Trace::current();
    Shape sizes;
    for (const Array& array : arguments) {
      sizes.insert(sizes.end(), shape_of(array).begin(), shape_of(array).end());
      callback.arguments.push_back({{form_of(array), array.dtype()}, shape_of(array).size()});
    }
    sizes.emplace_back(0);  // so that the list is never empty
    ir::Exchange exchange{ir::callback_site(std::ssize(trace.callbacks)),
                          {{mailbox({std::ssize(sizes)}, DType::int64)}}};
    for (std::int64_t i = 0; i < std::ssize(sizes); ++i)
      trace.emit(ir::Store{exchange.slices[0].buffer, {i, 0}, sizes[i]});
    for (const Array& array : arguments) exchange.slices.push_back({posted(array)});
    for (const auto& [form, dtype] : callback.results) {
      exchange.slices.push_back({mailbox({}, dtype)});
      post(exchange.slices.back().buffer, {}, convert(Number(0), dtype));
    }
    trace.emit(exchange);
    for (const auto& [form, dtype] : callback.results) {
      const ir::Symbol& box = exchange.slices[1 + arguments.size() + results.size()].buffer;
      Number number(load(box, {0}));
      if (is_complex(dtype)) number.imaginary = load(box, {1});
      results.push_back(scalar(number, dtype, form == Argument::Form::weak_number));
    }
    trace.callbacks.push_back(std::make_shared<Callback>(std::move(callback)));
  });
  return results;
}

}  // namespace outboard::array

namespace outboard {

Array host(const HostFunction& function, const std::vector<Array>& arguments,
           std::optional<DType> returns) {
  using namespace array;
  const auto action = [function](std::span<const Returned> given, std::span<void* const> results) {
    std::vector<Array> arrays;
    for (const Returned& each : given) arrays.emplace_back(each.elements);
    *static_cast<double*>(results[0]) = function(arrays);
  };
  const Array result =
      is_tracing()
          ? call_on_host({action, {{Argument::Form::number, DType::float64}}}, arguments)[0]
          : Array(function(arguments));
  return returns ? astype(result, *returns) : Array(0);
}

}  // namespace outboard
