#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "diagnosis/runtime.hpp"
#include "dsml/scanner.hpp"
#include "dsml/tokens.hpp"
#include "dsml/written.hpp"

namespace tooltrace::diagnosis {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::size_t kContext = 100;

class PromptCheck {
 public:
  PromptCheck(const Request& request, std::string_view prompt) : request_(request), prompt_(prompt) {}

  std::optional<Finding> run() {
    if (std::optional<Finding> lost = check_tools()) return lost;
    collect_invokes();
    for (std::size_t index = 0; index < request_.history.size(); ++index) {
      if (std::optional<Finding> lost = check_message(index)) return lost;
    }
    if (std::optional<Finding> lost = check_header()) return lost;
    return lost_reasoning_;
  }

 private:
  [[nodiscard]] std::optional<Finding> check_tools() const {
    if (request_.tool_choice == ToolChoice::none) return std::nullopt;
    for (const Tool& tool : request_.tools->all()) {
      if (tool.may_be_hidden || (!request_.chosen_tool.empty() && tool.name != request_.chosen_tool)) continue;
      const std::size_t mention = prompt_.find(tool.name + "\"");
      if (mention == kNowhere) {
        return error(Code::prompt_lacks_tools, Boundary::runtime,
                     fmt::format("The request declares {}, and the prompt has no schema for it.", named(tool.name)))
            .show("prompt", prompt_);
      }
      if (!contains(prompt_, dsml::kDsml)) {
        return error(Code::prompt_lacks_tools, Boundary::runtime,
                     "The prompt lists the tools, but does not teach DSML.")
            .show("prompt", around(prompt_, mention, kContext));
      }
    }
    return std::nullopt;
  }

  /// Each stretch of markup is scanned alone, since a fence left open in some message would quote all that follows.
  void collect_invokes() {
    const std::string opener = fmt::format("<{}", dsml::kDsml);
    const std::size_t first_turn = prompt_.find(dsml::kAssistant);
    for (std::size_t at = prompt_.find(opener, first_turn); at != kNowhere; at = prompt_.find(opener, at)) {
      const std::string_view stretch = prompt_.substr(at, prompt_.find(dsml::kEos, at) - at);
      const std::vector<dsml::Block> blocks = dsml::scan(stretch.substr(0, stretch.find(dsml::kAssistant)));
      for (const dsml::Block& block : blocks) {
        for (const dsml::Invoke& invoke : block.invokes) {
          dsml::WrittenCall written = dsml::read_invoke(stretch, invoke, *request_.tools);
          written.span = {at + invoke.span.begin, at + invoke.span.end};
          unclaimed_.emplace(meaning_of(written.call), invokes_.size());
          invokes_.push_back(std::move(written));
        }
      }
      at += blocks.empty() ? 1 : blocks.back().span.end;
    }
  }

  std::optional<Finding> check_call(const Call& call, std::size_t index) {
    const json::Document arguments(call.json());
    // The format cannot carry these, so no rendering of them is the right one.
    if (!arguments.root().is_object() || call.custom || contains(call.arguments, "DSML")) return std::nullopt;
    const auto [first, last] = unclaimed_.equal_range(meaning_of(call));
    const auto earliest = std::min_element(first, last);
    if (earliest != last) {
      turn_start_ = std::min(turn_start_, invokes_[earliest->second].span.end);
      next_invoke_ = std::max(next_invoke_, earliest->second + 1);
      unclaimed_.erase(earliest);
      return std::nullopt;
    }
    const auto namesake =
        std::find_if(invokes_.begin() + static_cast<std::ptrdiff_t>(next_invoke_), invokes_.end(),
                     [&](const dsml::WrittenCall& written) { return written.call.name == call.name; });
    const std::string subject = fmt::format("the call of {} in message {}", named(call.name), position(index));
    if (namesake == invokes_.end()) {
      return error(Code::prompt_loses_turn, Boundary::runtime, fmt::format("The prompt lacks {}.", subject))
          .show("request", call.arguments)
          .show("prompt ends", around(prompt_, prompt_.size(), 2 * kContext));
    }
    return error(Code::prompt_loses_turn, Boundary::runtime, fmt::format("The prompt alters {}.", subject))
        .contrast("request", call.arguments, "prompt", namesake->call.arguments);
  }

  std::optional<Finding> check_message(std::size_t index) {
    const Message& message = *request_.history[index];
    if (!message.calls.empty()) {
      note_reasoning(message, index);
      const std::size_t before = std::exchange(turn_start_, kNowhere);
      for (const Call& call : message.calls) {
        if (std::optional<Finding> lost = check_call(call, index)) return lost;
      }
      if (turn_start_ == kNowhere) turn_start_ = before;
    }
    for (const ToolResult& result : message.results) {
      if (prompt_.find(opening_words(result.text), turn_start_) != kNowhere) continue;
      return error(Code::prompt_loses_turn, Boundary::runtime,
                   fmt::format("The prompt lacks the result in message {}.", position(index)))
          .show("request", result.text)
          .show("prompt", around(prompt_, turn_start_ + kContext, kContext));
    }
    return std::nullopt;
  }

  void note_reasoning(const Message& message, std::size_t index) {
    if (lost_reasoning_ || request_.tools->empty() || !trim(prompt_).ends_with(dsml::kThink)) return;
    if (prompt_.find(opening_words(message.reasoning.text), turn_start_) != kNowhere) return;
    // V3.2 is meant to drop the reasoning of the turns before the user last spoke.
    const auto is_user_text = [](const HistoryEntry& entry) {
      return entry->role == Role::user && entry->results.empty();
    };
    if (std::any_of(request_.history.begin() + static_cast<std::ptrdiff_t>(index), request_.history.end(),
                    is_user_text) &&
        contains(prompt_, "<function_results>")) {
      return;
    }
    lost_reasoning_ =
        warning(Code::prompt_lacks_reasoning, Boundary::history,
                fmt::format("Message {} has its reasoning as {}, and the prompt lacks it.", position(index),
                            name_of(message.reasoning.field)))
            .mendable_with(kFix, message.reasoning.field < ReasoningField::thinking_block)
            .show("request", message.reasoning.text)
            .show("prompt", around(prompt_, prompt_.find(dsml::kAssistant, turn_start_) + kContext, kContext));
  }

  [[nodiscard]] std::optional<Finding> check_header() const {
    if (request_.history.empty() || request_.history.back()->role == Role::assistant) return std::nullopt;
    const std::size_t header = prompt_.rfind(dsml::kAssistant);
    const std::string_view after = header == kNowhere ? dsml::kUser : prompt_.substr(header);
    const bool opened = !contains(after, dsml::kUser) && !contains(after, dsml::kEos);
    // V3.2 goes on after its results with a think mark alone.
    const std::size_t results_end = after.rfind("</function_results>");
    if (opened || (results_end != kNowhere && contains(after.substr(results_end), "think>"))) return std::nullopt;
    return error(Code::prompt_lacks_header, Boundary::runtime,
                 "The prompt does not end by opening the assistant's turn.")
        .show("prompt ends", around(prompt_, prompt_.size(), 2 * kContext));
  }

  [[nodiscard]] std::uint32_t position(std::size_t index) const { return request_.history[index].first_item; }

  const Request& request_;
  std::string_view prompt_;
  std::vector<dsml::WrittenCall> invokes_;
  std::unordered_multimap<Hash, std::size_t> unclaimed_;
  std::size_t next_invoke_ = 0;
  /// Where the results of the latest turn with calls can start.
  std::size_t turn_start_ = 0;
  std::optional<Finding> lost_reasoning_;
};

}  // namespace

std::optional<Finding> check_prompt(const Scene& scene) {
  if (!scene.exchange.prompt || scene.exchange.prompt->empty()) return std::nullopt;
  const std::string_view prompt = *scene.exchange.prompt;
  const bool for_deepseek = contains(prompt, dsml::kUser) || contains(prompt, dsml::kAssistant) ||
                            contains(lower(scene.request.model + scene.environment.model), "deepseek-v");
  return for_deepseek ? PromptCheck(scene.request, prompt).run() : std::nullopt;
}

}  // namespace tooltrace::diagnosis
