#include "outboard/view.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "helpers/surroundings.hpp"

namespace outboard {
namespace {

using test::message_of;
using testing::ElementsAre;
using testing::HasSubstr;

/// Shape (2, 2, 2), in rows of 3 and planes of 7 elements whose padding holds -1.
View<float> padded_cube() {
  const auto storage = std::make_shared<std::vector<float>>(14, -1.0F);
  View<float> view({storage, storage->data()}, {2, 2, 2}, {7, 3, 1});
  view.assign(std::array<float, 8>{0, 1, 2, 3, 4, 5, 6, 7});
  return view;
}

TEST(View, CopiesInCOrderAndLeavesPaddingAlone) {
  const auto view = padded_cube();
  EXPECT_EQ(view.size(), 8);
  EXPECT_EQ(view(1, 0, 1), 5);
  view[1].fill(9);
  EXPECT_THAT(view.to_vector(), ElementsAre(0, 1, 2, 3, 9, 9, 9, 9));
  EXPECT_THAT(std::vector(view.data(), view.data() + 14),
              ElementsAre(0, 1, -1, 2, 3, -1, -1, 9, 9, -1, 9, 9, -1, -1));
}

TEST(View, PartOutlivesTheWhole) {
  const auto row = padded_cube()[1][1];
  EXPECT_THAT(row.to_vector(), ElementsAre(6, 7));
  const auto element = row[1];
  element() = 8;
  EXPECT_THAT(element.to_vector(), ElementsAre(8));
  EXPECT_EQ(row(1), 8);
}

TEST(View, MayBeEmpty) {
  const View<double> view(std::make_shared<double>(1.0), {3, 0}, {0, 1});
  view.fill(2);
  view.assign({});
  EXPECT_TRUE(view.to_vector().empty());
  EXPECT_EQ(*view.data(), 1.0);
}

TEST(View, RefusesBadIndicesAndSizes) {
  const auto view = padded_cube();
  EXPECT_EQ(message_of(Error::Kind::index, [&] { view(0, 2, 0); }),
            "index 2 is out of range on axis 1 of a view of shape (2, 2, 2).");
  EXPECT_THAT(message_of(Error::Kind::index, [&] { view[-1]; }), HasSubstr("index -1"));
  EXPECT_THAT(message_of(Error::Kind::index, [&] { view(0, 1); }), HasSubstr("got (0, 1)"));
  EXPECT_THAT(message_of(Error::Kind::index, [&] { view[0][0][0][0]; }), HasSubstr("no axis"));
  EXPECT_THAT(message_of(Error::Kind::value, [&] { view.assign(std::vector<float>(7)); }),
              HasSubstr("7 values to a view of shape (2, 2, 2), which holds 8"));
}

}  // namespace
}  // namespace outboard
