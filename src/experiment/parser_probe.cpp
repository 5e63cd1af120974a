#include "experiment/parser_probe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "dsml/encoder.hpp"
#include "dsml/tokens.hpp"
#include "json/splice.hpp"
#include "json/write.hpp"
#include "protocol/request_writer.hpp"
#include "protocol/spelling.hpp"
#include "servers/version.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tooltrace::experiment {
namespace {

using json::Array;
using json::Object;
using json::Raw;

constexpr std::string_view kThought = "I will read the note.";

enum class Damage : std::uint8_t { none, no_opener, no_closer, misspelt, doubled_bars, in_reasoning, quoted };

struct Case {
  std::string_view title;
  std::string_view task;
  Damage damage = Damage::none;
};

constexpr auto kCases = std::to_array<Case>({
    {"Sound call (control)", "single"},
    {"Parallel calls", "parallel"},
    {"Typed arguments", "typed"},
    {"Non-ASCII argument", "non-ASCII"},
    {"White space at the ends", "white space"},
    {"Opening wrapper missing", "single", Damage::no_opener},
    {"Closing wrapper missing", "single", Damage::no_closer},
    {"Wrapper misspelt", "single", Damage::misspelt},
    {"Doubled bars", "single", Damage::doubled_bars},
    {"Call inside the reasoning", "single", Damage::in_reasoning},
    {"Call quoted in a fence", "single", Damage::quoted},
});

std::string completion_for(const Case& sample, const dsml::Dialect& dialect) {
  Array calls;
  for (const std::string_view arguments : split(std::ranges::find(tasks(), sample.task, &Task::name)->arguments, '\n'))
    calls.add(protocol::chat_call({.name = std::string(kNoteTool), .arguments = std::string(arguments)}, std::nullopt));
  const json::Document list(calls.text());
  std::string block = dsml::encode_calls(list.root(), dialect);
  if (sample.damage == Damage::no_opener) replace_all(block, dsml::Dialect::opener(dialect.block) + ">\n", "");
  if (sample.damage == Damage::no_closer) block.resize(block.rfind('\n'));
  if (sample.damage == Damage::misspelt) replace_all(block, dialect.block, "toolcalls");
  if (sample.damage == Damage::doubled_bars) replace_all(block, dsml::kDsml, "｜｜DSML｜｜");
  if (sample.damage == Damage::quoted) block = fmt::format("A call looks like this:\n\n```\n{}\n```", trim(block));
  return fmt::format("{}{}{}", kThought, sample.damage == Damage::in_reasoning ? "" : dsml::kThinkEnd, block);
}

class ParserRoute {
 public:
  ParserRoute(Lab& lab, const std::string& model)
      : lab_(lab), server_(lab.identity().server), manner_{Protocol::chat, model, server_} {
    if (!servers::is_engine(server_)) {
      throw Error(fmt::format("--parser-only needs vLLM, SGLang or llama.cpp, and {} is {}", lab.base_url(),
                              server_.empty() ? "not recognised. Name it with --server" : server_));
    }
    request_ = manner_.body(std::vector{tasks()[0].prompt()}, {.thinking = true});
  }

  trace::Exchange parse(const std::string& completion) {
    trace::Exchange exchange = server_ == "llama.cpp" ? by_prefill(completion) : by_route(completion);
    exchange.url = lab_.url_of(Protocol::chat);
    exchange.request = request_;
    exchange.raw = completion;
    return exchange;
  }

  /// SGLang's routes split off the reasoning before they look for calls. Its chat route does both in one pass.
  [[nodiscard]] bool splits_reasoning_first() const { return server_ == "sglang"; }

 private:
  [[nodiscard]] std::string_view advice_for_missing_route() const {
    if (server_ != "vllm") return "Let any proxy forward that route";
    const std::optional<servers::Version> version = servers::parse_version(lab_.identity().version);
    return version && *version < servers::Version{0, 27, 0}
               ? "vLLM can run its parser alone from about 0.27. Probe this one without --parser-only"
               : "Start vLLM with --enable-scale-out, or as vllm launch render";
  }

  trace::Exchange require(std::string path, std::string body = "") {
    trace::Exchange exchange = lab_.ask(std::move(path), std::move(body));
    if (exchange.status == 404)
      throw Error(fmt::format("{} answered 404. {}", exchange.url, advice_for_missing_route()));
    lab_.require_service(exchange);
    return exchange;
  }

  std::string member_of(std::string_view key, std::string path, std::string body = "") {
    const trace::Exchange exchange = require(std::move(path), std::move(body));
    const json::Document answer(exchange.answer);
    if (!answer[key].exists())
      throw Error(fmt::format("{} answered without \"{}\": {}", exchange.url, key, abridge(exchange.answer, 160)));
    return std::string(answer[key].raw());
  }

  trace::Exchange by_route(const std::string& completion) {
    return server_ == "vllm" ? by_derender(completion) : by_function_parser(completion);
  }

  trace::Exchange by_derender(const std::string& completion) {
    if (kept_.empty()) kept_ = member_of("token_ids", "/v1/chat/completions/render", request_);
    const json::Document prompt(kept_);
    const std::string ids = member_of(
        "tokens", "/tokenize",
        Object().add("model", manner_.model).add("prompt", completion).add("add_special_tokens", false).take());
    const Object choice = Object().add("index", 0).add("finish_reason", "stop").add("token_ids", Raw{ids});
    Object body;
    body.add("model", manner_.model)
        .add("chat_request", Raw{request_})
        .add("prompt_tokens", prompt.root().size())
        .add("prompt_token_ids", Raw{kept_});
    body.add("generate_response", Object().add("request_id", "tooltrace").add("choices", Array().add(choice)));
    return require("/v1/chat/completions/derender", body.take());
  }

  trace::Exchange by_function_parser(const std::string& completion) {
    if (kept_.empty()) kept_ = require("/server_info").answer;
    const json::Document information(kept_);
    const std::string call_parser = information["tool_call_parser"].string();
    if (call_parser.empty())
      throw Error(fmt::format("{} runs no tool parser. Start it with --tool-call-parser", lab_.base_url()));
    // It refuses the parser of a model that it does not serve.
    std::string reasoning_parser = information["reasoning_parser"].string();
    if (reasoning_parser.empty()) reasoning_parser = "deepseek-v3";
    const std::string text = member_of(
        "text", "/separate_reasoning",
        Object().add("text", std::string(dsml::kThink) + completion).add("reasoning_parser", reasoning_parser).take());
    trace::Exchange exchange =
        require("/parse_function_call", Object()
                                            .add("text", Raw{text})
                                            .add("tool_call_parser", call_parser)
                                            .add("tools", Array().add(Raw{note_tool(Protocol::chat)}))
                                            .take());
    if (!exchange.was_accepted()) return exchange;
    const json::Document parsed(exchange.answer);
    Message message{.role = Role::assistant,
                    .text = parsed["normal_text"].string(),
                    .reasoning = {.presence = Presence::present, .text = std::string(kThought)}};
    for (const json::Value call : parsed["calls"].items())
      message.calls.push_back(
          {.id = new_call_id(), .name = call["name"].string(), .arguments = call["parameters"].string()});
    const Object choice = Object()
                              .add("message", Raw{protocol::write_items(Protocol::chat, message)})
                              .add("finish_reason", message.calls.empty() ? "stop" : "tool_calls");
    exchange.answer = Object().add("choices", Array().add(choice)).take();
    return exchange;
  }

  /// The text is the start of the answer, and the one token that is always generated is made to be its end.
  trace::Exchange by_prefill(const std::string& completion) {
    if (kept_.empty())
      kept_ =
          member_of("tokens", "/tokenize",
                    Object().add("content", Raw{member_of("eos_token", "/props")}).add("parse_special", true).take());
    const json::Document end_token(kept_);
    const std::size_t think_end = std::min(completion.find(dsml::kThinkEnd), completion.size());
    const Message start{.role = Role::assistant,
                        .text = completion.substr(std::min(think_end + dsml::kThinkEnd.size(), completion.size())),
                        .reasoning = {.presence = Presence::present, .text = completion.substr(0, think_end)}};
    std::string body = manner_.body(std::vector{tasks()[0].prompt(), start}, {.thinking = true, .max_tokens = 1});
    body.insert(body.size() - 1, fmt::format(R"(,"logit_bias":[[{},1e7]])", end_token.root().at(0).raw()));
    return require(protocol::path_of(Protocol::chat), std::move(body));
  }

  Lab& lab_;
  std::string server_;
  Manner manner_;
  std::string request_;
  /// What is asked only once: the prompt's ids, the parsers' names or the end token's id.
  std::string kept_;
};

Check judge(const Case& sample, const Trial& trial) {
  const bool has_calls = !trial.answer.message.calls.empty();
  if (!trial.exchange.was_accepted()) return Check::fail("the parser fails with " + trial.status_and_error());
  if (sample.damage == Damage::quoted)
    return has_calls ? Check::fail("the example is taken for a call") : Check::pass("stays text");
  const diagnosis::Finding* const cause = trial.verdict.cause();
  if (cause == nullptr) return Check::pass(sample.damage == Damage::none ? "returned as written" : "recovered");
  if (!has_calls)
    return Check::fail(
        fmt::format("{}: {}", sample.damage == Damage::none ? "not parsed" : "not recovered", cause->summary));
  const std::string_view what =
      sample.task == "white space" ? "white space is trimmed:" : std::string_view(cause->summary);
  return Check::fail(fmt::format("{} {} came", what, abridge(trial.answer.message.calls[0].arguments, 100)));
}

}  // namespace

std::vector<ParserCase> probe_parser(Lab& lab, const std::string& model) {
  ParserRoute route(lab, model);
  const auto attempt = [&](const Case& sample, const dsml::Dialect& dialect) {
    const Trial trial = Trial::of(route.parse(completion_for(sample, dialect)), lab.environment());
    Check check = judge(sample, trial);
    if (sample.damage == Damage::in_reasoning && route.splits_reasoning_first() && check.status == Status::failed)
      check = Check::skip("this route splits off the reasoning first, so it does not show what the chat route does");
    return ParserCase{sample.title, std::move(check), trial.exchange};
  };
  std::vector<ParserCase> cases;
  const dsml::Dialect* spoken = nullptr;
  for (const dsml::Wrapper wrapper :
       {dsml::Wrapper::tool_calls, dsml::Wrapper::spaced_calls, dsml::Wrapper::function_calls}) {
    const dsml::Dialect& dialect = *std::ranges::find(dsml::dialects(), wrapper, &dsml::Dialect::wrapper);
    ParserCase control = attempt(kCases[0], dialect);
    if (control.check.status == Status::passed) {
      spoken = &dialect;
      control.check.detail += fmt::format(", with the wrapper \"{}\"", dialect.block);
    }
    if (cases.empty() || spoken != nullptr) cases = {std::move(control)};
    if (spoken != nullptr) break;
  }
  for (const Case& sample : std::span(kCases).subspan(1))
    cases.push_back(spoken != nullptr
                        ? attempt(sample, *spoken)
                        : ParserCase{sample.title, Check::skip("the control failed, so this route may run no parser")});
  return cases;
}

}  // namespace tooltrace::experiment
