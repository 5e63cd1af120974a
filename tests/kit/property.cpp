#include "kit/property.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

namespace tooltrace::kit {

void for_all(int trials, const std::function<std::string(Choices&)>& holds) {
  rc::detail::TestParams parameters = rc::detail::configuration().testParams;
  parameters.seed = 20270102;
  parameters.maxSuccess = trials;
  parameters.maxSize = 200;
  const auto property = [&] {
    const auto numbers = *rc::gen::container<std::vector<std::uint16_t>>(
        rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint16_t>()));
    Choices choices(numbers);
    const std::string failure = holds(choices);
    if (!failure.empty()) RC_FAIL(failure);
  };
  const rc::detail::TestResult result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace tooltrace::kit
