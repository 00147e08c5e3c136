#include "sampan/ir/dim.h"

#include <gtest/gtest.h>

#include <random>

#include "sampan/base/error.h"
#include "sampan/base/integers.h"
#include "sampan/base/tensor.h"
#include "sampan/ir/tape.h"

namespace sampan {
namespace {

TEST(Dim, SizesThatModelsComputeTwiceAreEqual) {
  const Dim n = Dim::symbol(0);
  const Dim h = Dim::symbol(1);
  EXPECT_EQ(floor_div(h + 2 - 3, 2) + 1, ceil_div(h, 2));  // A padded 3x3, and a pool that rounds up.
  EXPECT_EQ(ceil_div(ceil_div(h, 2), 4), ceil_div(h, 8));
  EXPECT_EQ(floor_div(n * ceil_div(h, 2) * 360, n * 120), ceil_div(h, 2) * 3);
  EXPECT_EQ(broadcast_size(broadcast_size(n, h), n), broadcast_size(h, n));
  EXPECT_EQ(min(0, h), 0);
  EXPECT_NE(floor_div(h, 2) * 2, h);
}

TEST(Dim, SimplifyingKeepsTheValue) {
  std::mt19937 random(1);
  const auto draw = [&](int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  for (int trial = 0; trial < 3000; ++trial) {
    const Ints symbols{draw(0, 40), draw(0, 40)};
    std::vector<std::pair<Dim, int64_t>> made{{Dim::symbol(0), symbols[0]}, {Dim::symbol(1), symbols[1]}};
    for (int step = 0; step < 8; ++step) {
      const auto [a, x] = made[draw(0, std::ssize(made) - 1)];
      const auto [b, y] = made[draw(0, std::ssize(made) - 1)];
      const int64_t c = draw(1, 6);
      switch (draw(0, 6)) {
        case 0: made.emplace_back(a + b - c, x + y - c); break;
        case 1: made.emplace_back(a * c - b, x * c - y); break;
        case 2: made.emplace_back(a * Dim::symbol(0), x * symbols[0]); break;
        case 3: made.emplace_back(max(a, b), std::max(x, y)); break;
        case 4: made.emplace_back(min(a, c), std::min(x, c)); break;
        default: made.emplace_back(floor_div(a, c), floor_div(x, c));
      }
      const auto& [dim, value] = made.back();
      ASSERT_EQ(evaluate(dim, symbols), value) << to_string(dim);
      ASSERT_TRUE(value >= 0 || !dim.never_negative()) << to_string(dim);
    }
  }
}

TEST(Dim, OverflowAndDivisionByZeroAreReported) {
  const Dim n = Dim::symbol(0);
  EXPECT_EQ(evaluate(n * n, Ints{int64_t{1} << 40}), std::nullopt);
  EXPECT_EQ(evaluate(floor_div(7, n), Ints{0}), std::nullopt);
  EXPECT_THROW(Dim(INT64_MAX) + 1, Error);
}

TEST(Dim, ScalingRoundsAsFloatDoes) { EXPECT_EQ(evaluate(scale_size(Dim::symbol(0), 0.7F), Ints{10}), 7); }

}  // namespace
}  // namespace sampan
