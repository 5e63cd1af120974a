#include "simulator/engine_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "dsml/tokens.hpp"
#include "json/write.hpp"
#include "simulator/tokens.hpp"
#include "support/text.hpp"

namespace tooltrace::simulator {
namespace {

constexpr std::string_view kAnyOpener = "<｜DSML｜";
constexpr std::string_view kInvokeOpener = R"(<｜DSML｜invoke name=")";
constexpr std::string_view kParameterOpener = R"(<｜DSML｜parameter name=")";
constexpr std::string_view kParameterCloser = "</｜DSML｜parameter>";
constexpr std::string_view kInvokeCloser = "</｜DSML｜invoke>";
constexpr std::string_view kBlockCloser = "</｜DSML｜tool_calls>";

/// Where the first of `marks` starts, or the end of `text`.
std::size_t first_mark(std::string_view text, std::initializer_list<std::string_view> marks) {
  std::size_t first = text.size();
  for (const std::string_view mark : marks) first = std::min(first, text.find(mark));
  return first;
}

/// Gives what stands before the first of `marks`, and leaves the rest.
std::string_view take_until(std::string_view& text, std::initializer_list<std::string_view> marks) {
  const std::string_view before = text.substr(0, first_mark(text, marks));
  text.remove_prefix(before.size());
  return before;
}

bool take_mark(std::string_view& text, std::string_view mark) {
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(mark.size());
  return true;
}

std::string_view without_last(std::string_view text, std::string_view characters) {
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

/// A cut can leave a part of a character.
std::string_view without_cut_character(std::string_view text) {
  for (std::size_t cut = 0; cut <= std::min<std::size_t>(3, text.size()); ++cut) {
    if (is_utf8(text.substr(0, text.size() - cut))) return text.substr(0, text.size() - cut);
  }
  return text;
}

class EngineParser {
 public:
  EngineParser(const Order& order, const Sample& sample)
      : request_(order.request),
        is_vllm_(order.persona == Persona::vllm),
        thinking_(sample.parsing.thinking),
        rest_(without_end(sample.completion)) {
    if (!sample.stop_string.empty()) rest_ = rest_.substr(0, rest_.find(sample.stop_string));
    rest_ = without_cut_character(rest_);
  }

  EngineOutput run() {
    EngineOutput output;
    if (thinking_) {
      output.reasoning = without_last(take(std::min(rest_.find(dsml::kThinkEnd), start_of_block())), "\n");
      take_mark(rest_, dsml::kThinkEnd);
    }
    std::string_view content =
        take(is_vllm_ && looks_for_calls() ? std::min(start_of_block(), rest_.find(kInvokeOpener)) : start_of_block());
    if (!is_vllm_) {
      if (thinking_) content.remove_prefix(std::min(content.find_first_not_of('\n'), content.size()));
      if (!rest_.empty()) content = without_last(content, "\n");
    }
    // Under tool_choice none, vLLM still takes the block out of the content.
    while (request_.may_call() && (take_until(rest_, {kInvokeOpener}), take_mark(rest_, kInvokeOpener)))
      output.calls.push_back(read_call());
    if (is_vllm_ && !request_.allows_parallel_calls && output.calls.size() > 1) output.calls.resize(1);
    if (!is_vllm_ || output.calls.empty() || !is_blank(content)) output.content = content;
    return output;
  }

 private:
  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  [[nodiscard]] bool looks_for_calls() const { return is_vllm_ ? !request_.tools->empty() : request_.may_call(); }

  [[nodiscard]] std::size_t start_of_block() const {
    if (!looks_for_calls()) return rest_.size();
    return is_vllm_ ? first_mark(rest_, {"<｜DSML｜tool_calls>", "<｜DSML｜toolcalls>", "<｜DSML｜tool>"})
                    : first_mark(rest_, {kAnyOpener});
  }

  Call read_call() {
    Call call{.name = std::string(take_until(rest_, {"\""})), .arguments = read_arguments()};
    const Tool* const tool = request_.tools->find(call.name);
    if (tool == nullptr) return call;
    const std::string written = call.arguments;
    const json::Document arguments(written);
    const std::string_view wrapper = arguments["input"].exists() ? "input" : "arguments";
    if (tool->custom) {
      call.arguments = arguments["input"].string();
    } else if (is_vllm_ && arguments.root().size() == 1 && arguments[wrapper].is_object() &&
               !tool->schema["properties"][wrapper].exists()) {
      call.arguments = arguments[wrapper].raw();
    }
    call.name = tool->name;
    call.name_space = tool->name_space;
    call.custom = tool->custom;
    return call;
  }

  std::string read_arguments() {
    std::string members;
    while (take_until(rest_, {kParameterOpener, kInvokeCloser, kBlockCloser}), take_mark(rest_, kParameterOpener)) {
      const std::string separator = members.empty() ? "" : ", ";
      // SGLang takes all up to the next string attribute for the name.
      const std::string_view name = is_vllm_ ? take_until(rest_, {"\""}) : take_until(rest_, {"\" string="});
      if (rest_.empty())
        return is_vllm_ ? fmt::format("{{{}}}", members) : fmt::format("{{{}{}\"{}", members, separator, name);
      const bool is_text = contains(take_until(rest_, {">"}), "true");
      take_mark(rest_, ">");
      const std::string_view value = take_until(rest_, {kParameterCloser, kInvokeCloser});
      const bool is_quoted = is_text || (is_vllm_ && json::Document(value).error());
      std::string member = separator + json::quote(name) + ": " + (is_quoted ? json::quote(value) : std::string(value));
      if (is_vllm_ ? !rest_.starts_with(kParameterCloser) : rest_.empty()) {
        // A value that is never closed has gone out in a stream. A whole answer of vLLM leaves it out.
        if (is_vllm_ && !request_.stream) break;
        if (is_quoted) member.pop_back();
        return fmt::format("{{{}{}", members, member);
      }
      members += member;
    }
    return "{" + members + (is_vllm_ || !rest_.empty() ? "}" : "");
  }

  const Request& request_;
  bool is_vllm_;
  bool thinking_;
  std::string_view rest_;
};

}  // namespace

EngineOutput parse_as_engine(const Order& order, const Sample& sample) { return EngineParser(order, sample).run(); }

}  // namespace tooltrace::simulator
