#include "import/log.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <array>
#include <string>
#include <utility>

#include "import/shape.hpp"
#include "json/write.hpp"
#include "protocol/wire.hpp"
#include "servers/refusal.hpp"
#include "support/pattern.hpp"
#include "support/text.hpp"

namespace tooltrace::import {
namespace {

using servers::Refusal;

std::string found(const RE2& pattern, std::string_view text) {
  std::string part;
  is_found(pattern, text, &part);
  return part;
}

std::optional<trace::Note> environment_in(std::string_view log) {
  struct Signs {
    std::string_view server;
    LazyRE2 name;
    LazyRE2 version;
    LazyRE2 flags;
  };
  static const std::array<Signs, 3> kSigns = {{
      {"sglang",
       {R"(sglang/srt/|server_args=ServerArgs|sglang\.launch_server)"},
       {R"((?i)sglang(?: version)?[ :=]+v?(\d+\.\d+[\w.+]*))"},
       {R"(server_args=ServerArgs\((.*))"}},
      {"vllm",
       {R"(vLLM API server|/vllm/|vllm serve|\(APIServer pid|\[api_server\.py)"},
       {R"((?:vLLM API server version |LLM engine \(v)(\d[\w.+]*))"},
       {R"((?:non-default args: |args: Namespace\()(.*))"}},
      {"llama.cpp",
       {R"((?m)^srv +\w+:|llama_model_load|llama-server)"},
       {R"((?m)^build: (\d+))"},
       {R"(llama-server( -.*))"}},
  }};
  static const LazyRE2 kFlag = {
      R"(((?:enable_auto_tool_choice|tool_call_parser|reasoning_parser|tokenizer_mode)'?[=:] ?'?[\w.-]+'?|--skip-chat-parsing))"};
  for (const Signs& signs : kSigns) {
    if (!is_found(*signs.name, log)) continue;
    // The rest of a server's arguments can hold its key.
    const std::string all = found(*signs.flags, log);
    std::string flags = all.empty() ? "" : "from the log:";
    re2::StringPiece rest(all);
    for (std::string flag; RE2::FindAndConsume(&rest, *kFlag, &flag);) flags += " " + flag;
    return trace::Environment{
        .server = std::string(signs.server), .server_version = found(*signs.version, log), .launch_flags = flags}
        .to_note();
  }
  return std::nullopt;
}

const LazyRE2 kStatus = {
    R"re((?i)(?:error(?: code)?|status(?:[ _]?code)?|http(?:/[\d.]+)?)["':= (]+([45]\d\d)\b|^\W*([45]\d\d) )re"};
const LazyRE2 kFailure = {
    R"((?i)error|exception|failed|must be passed back|must be followed by|does not support|requires --)"};

/// What one line says went wrong with a request.
std::optional<trace::Exchange> refusal_in(std::string_view line) {
  static const LazyRE2 kOtherRoute = {R"re("(?:GET|HEAD|OPTIONS) /)re"};
  std::string first;
  std::string second;
  const bool has_status = is_found(*kStatus, line, &first, &second);
  if ((!has_status && !is_found(*kFailure, line)) || is_found(*kOtherRoute, line)) return std::nullopt;
  const Refusal refusal = servers::classify_refusal(0, line);
  // A parameter's name can stand in any line.
  if (!has_status && (refusal == Refusal::unknown || refusal == Refusal::parameter)) return std::nullopt;
  const int usual = refusal == Refusal::server_fault ? 500 : 400;
  return answer_part(protocol::write_error(Protocol::chat, "error", trim(line)),
                     has_status ? std::stoi(first + second) : usual);
}

}  // namespace

std::optional<Log> read_log(std::string_view text) {
  static const LazyRE2 kLogLine = {
      R"((?m)^\W{0,3}(?:\(\w+ pid=\d+\) )?(?:(?:INFO|WARNING|WARN|ERROR|DEBUG|CRITICAL)\b|\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d|Traceback \(most recent|srv +\w+:|slot +\w+:|llama_\w+:|time=\d))"};
  static const LazyRE2 kNoStart = {
      R"((?i)KeyError: |error: argument --|invalid (?:tool call|reasoning) parser|(?:failed to|error) load(?:ing)? model|initialization failed|failed to start|not recognize this architecture|unknown model architecture)"};
  static const LazyRE2 kStarted = {R"(Application startup complete|server is listening|fired up and ready)"};
  static const LazyRE2 kAccessLine = {R"( HTTP/[\d.]+" \d{3})"};
  Log log{environment_in(text), {.lacks = {.request = true, .answer = true}}};
  bool has_cause = false;
  bool has_started = false;
  // Nearly every line is about something else, and one pattern can say so.
  static const RE2 kAnySign(
      fmt::format("{}|{}|{}|{}", kStarted->pattern(), kNoStart->pattern(), kStatus->pattern(), kFailure->pattern()));
  for (const std::string_view line : split(text, '\n')) {
    if (!is_found(kAnySign, line)) continue;
    if (is_found(*kStarted, line)) {
      has_started = true;
      if (!log.exchange.status) log.exchange = {.lacks = {.request = true, .answer = true}};
    } else if (!has_started && is_found(*kNoStart, line)) {
      // The first such line has the cause, and the rest follow from it.
      if (log.exchange.error.empty()) log.exchange = {.error = std::string(trim(line)), .lacks = {.request = true}};
    } else if (std::optional<trace::Exchange> refusal = log.exchange.error.empty() ? refusal_in(line) : std::nullopt) {
      // The access log repeats the status of a failure that has just been explained.
      const bool is_bare = is_found(*kAccessLine, line);
      if (is_bare && std::exchange(has_cause, false)) {
        log.exchange.status = refusal->status;
        continue;
      }
      has_cause = !is_bare;
      log.exchange = std::move(*refusal);
    }
  }
  const bool is_log = log.environment || is_found(*kLogLine, text);
  log.is_bare_error = !is_log && log.exchange.status;
  return is_log || !log.exchange.lacks.answer ? std::optional(std::move(log)) : std::nullopt;
}

}  // namespace tooltrace::import
