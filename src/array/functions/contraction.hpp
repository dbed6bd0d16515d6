#pragma once

#include <map>
#include <vector>

#include "array/build.hpp"

// Sums of products, as Einstein wrote them. Every product of arrays is made of these.

namespace outboard::array {

using Labels = std::vector<int>;

/// An array with a different label for each axis. Axes with one label have one length.
struct Labelled {
  Array array;
  Labels labels;
};

bool has_label(const Labels& labels, int label);

/// The length of each label's axes.
std::map<int, ir::Expr> lengths_of(const std::vector<Labelled>& factors);

/// The product of the factors, summed over the labels that the result lacks, as a formula that can
/// be fused with its neighbours.
Array sum_of_products(const std::vector<Labelled>& factors, const Labels& result, DType dtype);

/// The same for two factors, as a library's matrix product where that is faster.
Array contract(Labelled a, Labelled b, const Labels& result, DType dtype);

/// A view with the axes in another order.
Array arranged(const Labelled& factor, const Labels& labels);

}  // namespace outboard::array
