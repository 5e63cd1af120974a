#include "diagnosis/next_experiment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "servers/profile.hpp"
#include "servers/raw_completion.hpp"

namespace tooltrace::diagnosis {

std::optional<std::string> replay_flags(const Finding& finding, const Setting& request, std::string_view server) {
  if (finding.repaired) return std::nullopt;
  const bool is_engine = servers::is_engine(server);
  // A replay captures the raw completion, which is what is missing.
  if (is_engine && finding.boundaries == std::vector{Boundary::model, Boundary::parser})
    return servers::always_gives_raw(server, request.protocol) ? "" : "--native";
  switch (finding.code) {
    case Code::invoke_not_parsed:
    case Code::arguments_altered:
    case Code::call_invented:
    case Code::odd_finish_reason:
    case Code::stray_markup:
    case Code::markup_partial:
      return request.stream ? "--stream off" : "--stream on";
    case Code::stream_cut:
    case Code::server_error:
      return request.stream ? "--stream off" : "";
    case Code::invoke_in_reasoning:
    case Code::tool_choice_refused:
      return "--thinking off";
    case Code::markup_broken:
    case Code::wrapper_damaged:
    case Code::call_as_text:
    case Code::no_call:
    case Code::empty_turn:
      return is_engine ? "--tool-choice required" : "--tool-choice required --thinking off";
    case Code::prompt_lacks_tools:
    case Code::prompt_loses_turn:
    case Code::prompt_lacks_header:
      return "--native";
    case Code::stop_string_cut:
      return is_engine ? std::optional("--native") : std::nullopt;
    case Code::output_cut:
      if (!finding.own_next.empty()) return std::nullopt;
      return fmt::format("--max-tokens {}",
                         std::clamp<std::int64_t>(request.max_tokens.value_or(16'384), 256, 32'768) * 4);
    case Code::arguments_invalid:
    case Code::tool_undeclared:
      return "--repeat 5";
    case Code::no_answer:
    case Code::rate_limited:
    case Code::credentials_refused:
    case Code::tools_not_enabled:
    case Code::sound_request_refused:
      return "";
    default:
      return finding.mended_by == kFix && finding.boundary() != Boundary::harness ? std::optional(std::string(kFix))
                                                                                  : std::nullopt;
  }
}

}  // namespace tooltrace::diagnosis
