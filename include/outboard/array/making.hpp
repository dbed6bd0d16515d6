#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "outboard/array/array.hpp"

// NumPy's functions that make new arrays. Names, arguments and results are NumPy 2's.

namespace outboard {

/// How elements lie in memory: NumPy's "C", "F" and "K".
enum class Order : std::uint8_t { c, fortran, keep };

Array empty(const std::vector<Array>& shape, DType dtype = DType::float64, Order order = Order::c);
Array zeros(const std::vector<Array>& shape, DType dtype = DType::float64, Order order = Order::c);
Array ones(const std::vector<Array>& shape, DType dtype = DType::float64, Order order = Order::c);
Array full(const std::vector<Array>& shape, const Array& value, std::optional<DType> dtype = {},
           Order order = Order::c);

struct LikeOptions {
  std::optional<DType> dtype{};
  Order order = Order::keep;
  std::optional<std::vector<Array>> shape{};
};
Array empty_like(const Array& model, const LikeOptions& options = {});
Array zeros_like(const Array& model, const LikeOptions& options = {});
Array ones_like(const Array& model, const LikeOptions& options = {});
Array full_like(const Array& model, const Array& value, const LikeOptions& options = {});

/// NumPy's default order is `keep` for the function and `c` for the method.
Array copy(const Array& array, Order order = Order::keep);
/// Copies only to change the type or the order. A number becomes an array with no axes.
Array asarray(const Array& array, std::optional<DType> dtype = {}, Order order = Order::keep);
/// `numpy.array` of a list of numbers, or of arrays of one shape.
Array array_of(const std::vector<Array>& items, std::optional<DType> dtype = {});
/// Like `target[...] = value`, but it refuses to convert to a lower kind of type.
void copyto(const Array& target, const Array& value, const std::optional<Array>& where = {});

Array arange(const Array& stop);
Array arange(const Array& start, const Array& stop, const Array& step = 1,
             std::optional<DType> dtype = {});

struct SpacingOptions {
  bool endpoint = true;
  std::optional<DType> dtype{};
  int axis = 0;
};
Array linspace(const Array& start, const Array& stop, const Array& num = 50,
               const SpacingOptions& options = {});
/// What `retstep=True` adds.
Array linspace_step(const Array& start, const Array& stop, const Array& num, bool endpoint = true);
Array logspace(const Array& start, const Array& stop, const Array& num = 50,
               const Array& base = 10.0, const SpacingOptions& options = {});

enum class Indexing : std::uint8_t { xy, ij };
struct MeshgridOptions {
  Indexing indexing = Indexing::xy;
  bool sparse = false;
  bool copy = true;
};
std::vector<Array> meshgrid(const std::vector<Array>& coordinates,
                            const MeshgridOptions& options = {});
/// `mgrid[a:b, c:d]` is `mgrid({Slice(a, b), Slice(c, d)})`. The result always has a first axis for
/// the slices, so `mgrid[a:b]` is its row 0. A complex step is a number of points.
Array mgrid(const std::vector<Slice>& slices);
std::vector<Array> ogrid(const std::vector<Slice>& slices);
Array indices(const std::vector<Array>& shape, DType dtype = DType::int64);

Array eye(const Array& rows, const std::optional<Array>& columns = {}, const Array& k = 0,
          DType dtype = DType::float64);
Array identity(const Array& size, DType dtype = DType::float64);
Array tri(const Array& rows, const std::optional<Array>& columns = {}, const Array& k = 0,
          DType dtype = DType::float64);
std::vector<Array> triu_indices(const Array& rows, const Array& k = 0,
                                const std::optional<Array>& columns = {});
std::vector<Array> tril_indices(const Array& rows, const Array& k = 0,
                                const std::optional<Array>& columns = {});

}  // namespace outboard
