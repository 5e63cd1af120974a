#include "dsml/dialect.hpp"

#include <fmt/core.h>

#include <array>

#include "dsml/tokens.hpp"
#include "dsml/wire_texts.hpp"
#include "support/error.hpp"

namespace tooltrace::dsml {
namespace {

constexpr auto kPreviewEfforts = std::to_array<Effort>({{"", ""}, {"high", ""}, {"max", kEffortAbsolute}});
constexpr auto kJulyEfforts =
    std::to_array<Effort>({{"", ""}, {"low", ""}, {"high", kEffortAbsolute}, {"max", kEffortBeyond}});
constexpr auto kNumberedEfforts = std::to_array<Effort>({{"", "75"}, {"low", "50"}, {"high", "75"}, {"max", "100"}});

constexpr Dialect v4(std::string_view id, std::span<const Effort> efforts) {
  return {id, "tool_calls", "invoke", "parameter", Wrapper::tool_calls, kToolsV4, efforts};
}

constexpr Dialect v41(std::string_view id, bool is_october_revision) {
  return {.id = id,
          .block = " calls",
          .invoke = " invoke",
          .parameter = " parameter",
          .wrapper = Wrapper::spaced_calls,
          .tools_template = kToolsV4,
          .efforts = kNumberedEfforts,
          .numbered_effort = true,
          .has_system_token = true,
          .has_developer_role = false,
          .has_rich_content = true,
          .results_open_turn = !is_october_revision,
          .names_unsupported_results = is_october_revision,
          .odd_arguments = OddArguments::always_taken};
}

constexpr auto kDialects = std::to_array<Dialect>({
    {.id = "v3.2",
     .block = "function_calls",
     .invoke = "invoke",
     .parameter = "parameter",
     .wrapper = Wrapper::function_calls,
     .tools_template = kToolsV32,
     .merges_user_turns = false,
     .odd_arguments = OddArguments::refused},
    v4("v4-preview", kPreviewEfforts),
    v4("v4-0731", kJulyEfforts),
    v41("v4.1", false),
    v41("v4.1-1017", true),
});

}  // namespace

std::string Dialect::opener(std::string_view name) { return fmt::format("<{}{}", kDsml, name); }

std::string Dialect::closer(std::string_view name) { return fmt::format("</{}{}", kDsml, name); }

std::span<const Dialect> dialects() { return kDialects; }

const Dialect& dialect_named(std::string_view id) {
  std::string ids;
  for (const Dialect& dialect : kDialects) {
    if (dialect.id == id) return dialect;
    ids.append(ids.empty() ? "" : ", ").append(dialect.id);
  }
  throw Error(fmt::format("there is no dialect \"{}\". It must be one of {}", id, ids));
}

}  // namespace tooltrace::dsml
