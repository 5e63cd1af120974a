#include "simulator/faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/number.hpp"

namespace tooltrace::simulator {
namespace {

constexpr auto kFaults = std::to_array<FaultEntry>({
#define FAULT(name, flag, boundary, description) {flag, boundary, description},
#include "simulator/faults.def"
#undef FAULT
});

bool fits(std::optional<bool> wanted, bool actual) { return wanted.value_or(actual) == actual; }

}  // namespace

std::span<const FaultEntry> fault_table() { return kFaults; }

void Faults::add(std::string_view name) {
  const auto* const found = std::ranges::find(kFaults, name, &FaultEntry::name);
  if (found == kFaults.end())
    throw Error(fmt::format("there is no fault \"{}\". tooltrace simulate --list-faults shows them", name));
  bits_ |= std::uint64_t{1} << static_cast<unsigned>(found - kFaults.begin());
}

void Condition::add(std::string_view word) {
  const std::size_t sign = word.find('=');
  const std::string_view name = word.substr(0, sign);
  const auto least = [&](std::size_t usual) {
    const auto number = sign == std::string_view::npos ? usual : parse_number<std::size_t>(word.substr(sign + 1));
    if (!number) throw Error(fmt::format("--when {} takes a whole number, as in {}={}", name, name, usual));
    return *number;
  };
  if (word == "stream" || word == "whole") {
    stream = word == "stream";
  } else if (word == "auto" || word == "required") {
    forced = word == "required";
  } else if (word == "thinking" || word == "no-thinking") {
    thinking = word == "thinking";
  } else if (name == "context") {
    least_context = least(8000);
  } else if (name == "concurrency") {
    least_concurrency = least(2);
  } else if (name == "tools") {
    least_tools = least(2);
  } else {
    throw Error(
        "--when takes stream, whole, auto, required, thinking, no-thinking, context=TOKENS, concurrency=N or tools=N");
  }
}

Faults Trigger::draw(const Request& request, std::size_t context_tokens, std::size_t concurrency) {
  const Condition& when = plan_.condition;
  const bool holds = fits(when.stream, request.stream) && fits(when.forced, request.forces_call()) &&
                     fits(when.thinking, request.thinking.value_or(true)) && context_tokens >= when.least_context &&
                     concurrency >= when.least_concurrency && request.tools->all().size() >= when.least_tools;
  if (!holds) return {};
  const double chance = static_cast<double>(mix(mix(0, plan_.seed), draws_++) >> 11U) * 0x1p-53;
  return chance < plan_.rate ? plan_.faults : Faults{};
}

}  // namespace tooltrace::simulator
