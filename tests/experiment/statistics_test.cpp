#include <gmock/gmock.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "experiment/tally.hpp"
#include "simulator/faults.hpp"

namespace tooltrace::kit {
namespace {

using experiment::Factor;
using testing::DoubleNear;

// Fisher's lady tasting tea, and the dieting students of Wikipedia's article on the test.
TEST(Statistics, FishersTestGivesThePublishedValues) {
  EXPECT_NEAR(experiment::fisher_p({3, 4}, {1, 4}), 0.4857, 1e-4);
  EXPECT_NEAR(experiment::fisher_p({4, 4}, {0, 4}), 2.0 / 70, 1e-9);
  EXPECT_NEAR(experiment::fisher_p({1, 12}, {9, 12}), 0.002759, 1e-6);
  EXPECT_EQ(experiment::fisher_p({0, 50}, {0, 50}), 1);
}

// The four examples of Newcombe, Statistics in Medicine 17 (1998) 857, by his method 5.
TEST(Statistics, TheIntervalIsClopperAndPearsons) {
  const auto is_about = [](double low, double high) {
    return testing::Pair(DoubleNear(low, 1e-4), DoubleNear(high, 1e-4));
  };
  EXPECT_THAT(experiment::interval_of({81, 263}), is_about(0.2527, 0.3676));
  EXPECT_THAT(experiment::interval_of({15, 148}), is_about(0.0578, 0.1617));
  EXPECT_THAT(experiment::interval_of({0, 20}), is_about(0, 0.1684));
  EXPECT_THAT(experiment::interval_of({1, 29}), is_about(0.0009, 0.1776));
}

// The example of Wikipedia's article on the Holm–Bonferroni method.
TEST(Statistics, HolmsCorrection) {
  EXPECT_THAT(experiment::adjusted({0.01, 0.04, 0.03, 0.005}),
              testing::Pointwise(DoubleNear(1e-12), {0.03, 0.06, 0.06, 0.02}));
}

experiment::Design whole_design() {
  return experiment::make_design(
      {Factor::stream, Factor::tool_choice, Factor::context, Factor::concurrency, Factor::against, Factor::agent}, {},
      false);
}

/// With the simulator's own dice, and no sockets.
std::set<Factor> named_when(const std::function<bool(const experiment::Cell&)>& is_hit, std::uint64_t seed,
                            double rate = 0.3) {
  simulator::FaultPlan plan{.rate = rate, .seed = seed};
  plan.faults.add("leak");
  simulator::Trigger trigger(plan);
  const experiment::Design design = whole_design();
  std::vector<experiment::Outcome> outcomes;
  for (const experiment::Cell& cell : design.cells) {
    const std::string name = cell.name();
    for (int trial = 0; trial < 50; ++trial) {
      const bool is_lost = is_hit(cell) && !trigger.draw({}, 0, 1).empty();
      outcomes.push_back(
          {.cell = name, .kind = is_lost ? experiment::Outcome::Kind::lost : experiment::Outcome::Kind::passed});
    }
  }
  return tally(design, outcomes).implicated();
}

TEST(Statistics, APlantedFactorAloneIsNamedInAtLeast95PercentOfRuns) {
  for (const experiment::Contrast& contrast : whole_design().contrasts) {
    for (const bool when_on : {true, false}) {
      int right = 0;
      for (std::uint64_t seed = 0; seed < 200; ++seed)
        right += named_when([&](const experiment::Cell& cell) { return cell.has(contrast.factor) == when_on; }, seed) ==
                         std::set{contrast.factor}
                     ? 1
                     : 0;
      EXPECT_GE(right, 190) << name_of(contrast.factor) << when_on;
    }
  }
}

TEST(Statistics, TheSameRateEverywhereNamesAFactorInAtMost5PercentOf1000Runs) {
  int named = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed)
    named += named_when([](const experiment::Cell&) { return true; }, seed).empty() ? 0 : 1;
  EXPECT_LE(named, 50);
}

TEST(Statistics, TheRateThatCouldHaveBeenShownIsShownAboutFourTimesInFive) {
  const double rate = experiment::detectable_rate({0, 50}, 50, 6).value();
  int named = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed)
    named +=
        named_when([](const experiment::Cell& cell) { return cell.has(Factor::stream); }, seed, rate).empty() ? 0 : 1;
  EXPECT_NEAR(named, 325, 30);
  EXPECT_EQ(experiment::detectable_rate({0, 3}, 3, 4), std::nullopt);
}

}  // namespace
}  // namespace tooltrace::kit
