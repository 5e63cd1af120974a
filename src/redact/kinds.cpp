#include "redact/kinds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tooltrace::redact {
namespace {

constexpr std::array<std::string_view, 7> kNames = {"prompts", "reasoning", "answers", "arguments",
                                                    "results", "errors",    "setup"};

}  // namespace

Kinds kinds_named(const std::vector<std::string>& names) {
  unsigned kinds = 0;
  for (const std::string& name : names) {
    const auto* const found = std::ranges::find(kNames, name);
    if (found == kNames.end())
      throw Error(fmt::format("--keep takes {}, not \"{}\"", fmt::join(kNames, ", "), abridge(name, 40)));
    kinds |= 1U << static_cast<unsigned>(found - kNames.begin());
  }
  return static_cast<Kinds>(kinds);
}

std::vector<std::string_view> names_of(Kinds kinds) {
  std::vector<std::string_view> names;
  for (unsigned bit = 0; bit < kNames.size(); ++bit) {
    if ((kinds & 1U << bit) != 0) names.push_back(kNames.at(bit));
  }
  return names;
}

}  // namespace tooltrace::redact
