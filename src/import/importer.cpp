#include "import/importer.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include "dsml/scanner.hpp"
#include "dsml/tokens.hpp"
#include "import/curl.hpp"
#include "import/har.hpp"
#include "import/http_text.hpp"
#include "import/log.hpp"
#include "import/shape.hpp"
#include "json/write.hpp"
#include "protocol/spelling.hpp"
#include "support/text.hpp"
#include "trace/format.hpp"

namespace tooltrace::import {
namespace {

using json::Value;

/// A file up to this size may mix JSON with other text.
constexpr std::size_t kFirstRead = std::size_t{1} << 20U;
constexpr std::size_t kDeepestNesting = 4;

constexpr std::string_view kExpected =
    "a trace, a HAR file, a curl command, an HTTP exchange, a request or response body, a list of messages, an event "
    "stream, a raw completion, a server's log or an agent's events was expected";

bool is_trace_line(Value value) {
  const Value type = value["type"];
  if (!type.is_set()) return value["url"].exists() || value["request"].exists();
  return std::ranges::any_of(std::array{"exchange", "client_event", "environment", "server_log", "end"},
                             [type](const char* name) { return type.is(name); });
}

/// A log's lines start with a bracket too.
bool starts_json(std::string_view text) {
  const std::string_view inside = trim(text.substr(std::min<std::size_t>(1, text.size()), 64));
  return text.starts_with('{') ||
         (text.starts_with('[') && (inside.starts_with('{') || inside.starts_with(']') || inside.empty()));
}

/// Lines of comment that stand before JSON become blank, so that the lines keep their numbers.
void blank_opening_comments(std::string& text) {
  std::string_view rest = trim(without_byte_order_mark(text));
  while (rest.starts_with("//") || rest.starts_with('#'))
    rest = trim(rest.substr(std::min(rest.find('\n'), rest.size())));
  if (!starts_json(rest)) return;
  std::replace_if(text.begin(), text.begin() + (rest.data() - text.data()), [](char c) { return c != '\n'; }, ' ');
}

std::string read_up_to(std::istream& input, std::size_t limit, std::string text = "") {
  constexpr std::size_t kStep = std::size_t{64} << 10U;
  while (input && text.size() < limit) {
    const std::size_t size = text.size();
    text.resize(std::min(limit, size + std::max(kStep, size)));
    input.read(&text[size], static_cast<std::streamsize>(text.size() - size));
    text.resize(size + static_cast<std::size_t>(input.gcount()));
  }
  return text;
}

struct Fenced {
  std::vector<std::string_view> blocks;
  std::string outside;
};

Fenced split_at_fences(std::string_view text) {
  Fenced fenced;
  std::string_view fence;
  std::size_t begin = 0;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view bare = trim(line);
    const Span span = span_of(line, text);
    if (!fence.empty()) {
      if (!bare.starts_with(fence) || bare.find_first_not_of(fence[0]) != std::string_view::npos) continue;
      fenced.blocks.push_back(Span{begin, span.begin}.in(text));
      fence = {};
    } else if (bare.starts_with("```") || bare.starts_with("~~~")) {
      fence = bare.substr(0, bare.find_first_not_of(bare[0]));
      begin = std::min(span.end + 1, text.size());
    } else {
      fenced.outside.append(line) += '\n';
    }
  }
  if (!fence.empty()) fenced.blocks.push_back(text.substr(begin));
  return fenced;
}

bool is_model_text(std::string_view text) {
  return contains(text, dsml::kThinkEnd) || contains(text, dsml::kEos) ||
         std::ranges::any_of(dsml::scan(text), &dsml::Block::has_token);
}

}  // namespace

Importer::Importer(OnLine on_line, trace::Warn warn, Options options)
    : assembler_(std::move(on_line), std::move(options)), warn_(std::move(warn)) {}

void Importer::read(std::istream& input, std::string_view name) {
  name_ = name;
  pieces_ = depth_ = 0;
  agent_.emplace();
  std::string text = read_up_to(input, kFirstRead);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw Error(fmt::format("{}:1: the file is UTF-16; save it as UTF-8", name));
  blank_opening_comments(text);
  const std::string_view start = trim(without_byte_order_mark(text));
  const bool is_empty = start.empty() && !input;
  if (starts_json(start) && input) {
    read_values(input, std::move(text));
  } else if (!contains(start, std::string_view("\0", 1))) {
    text = read_up_to(input, kLargestText, std::move(text));
    if (input)
      throw Error(fmt::format("{}: a file that is not JSON may have 256 MiB. Give the part around the failure", name));
    // A carriage return inside a JSON string is escaped, so no body changes its meaning.
    replace_all(text, "\r\n", "\n");
    read_text(text);
  }
  end_run();
  if (input.bad()) throw Error(fmt::format("{}: it cannot be read", name));
  if (pieces_ == 0)
    throw Unrecognised(
        fmt::format("{}: {}; {}", name, is_empty ? "it is empty" : "its content is not recognised", kExpected));
  std::ranges::move(agent_->notes(), std::back_inserter(afterwards_));
}

void Importer::finish() {
  assembler_.finish();
  // An agent's own events are matched with the calls once all are known, so the files may come in any order.
  std::ranges::stable_partition(afterwards_, [](const trace::Note& note) { return note != trace::Note::end(); });
  for (trace::Note& note : std::exchange(afterwards_, {})) assembler_.add_whole(std::move(note));
}

void Importer::read_values(std::istream& input, std::string start) {
  trace::read_json_lines(input, name_, [this](Value value) { take_value(value); }, warn_, std::move(start));
}

void Importer::read_text(std::string_view text) {
  if (++depth_ > kDeepestNesting) throw Error(fmt::format("{}: its fences are nested too deeply", name_));
  const std::size_t before = pieces_;
  std::string_view rest = text;
  while (!(rest = trim(without_byte_order_mark(trim(rest)))).empty() && take_piece(rest, text)) {
  }
  if (!rest.empty() && !read_fenced(rest) && !read_prose(rest) && pieces_ > before && depth_ == 1) {
    const auto line = std::ranges::count(text.substr(0, span_of(rest, text).begin), '\n') + 1;
    throw Error(fmt::format("{}:{}: not JSON, and {}: {}", name_, line, kExpected, around(rest, 0, 40)));
  }
  --depth_;
}

bool Importer::take_piece(std::string_view& text, std::string_view whole) {
  const std::string_view before = whole.substr(0, span_of(text, whole).begin);
  json::Document document;
  if (starts_json(text) && (!document.parse_first(text).exists() || is_trace_line(document.root()))) {
    // A trace is JSON to its end. That reader also words an error, and leaves out a last line that is cut off.
    std::istringstream nothing;
    read_values(
        nothing,
        std::string(static_cast<std::size_t>(std::ranges::count(before, '\n')), '\n').append(std::exchange(text, {})));
    return true;
  }
  if (starts_curl_transcript(text)) {
    read_text(without_curl_remarks(std::exchange(text, {})));
    return true;
  }
  try {
    if (document.root().exists()) {
      text.remove_prefix(document.root().raw().size());
      take_value(document.root());
      return true;
    }
    std::optional<trace::Exchange> part;
    if (starts_curl_command(text)) {
      part = take_curl_command(text);
    } else if (starts_http_message(text)) {
      part = take_http_message(text);
    } else if (!starts_stream(text)) {
      return false;
    } else if (std::string stream = take_stream(text); contains(stream, "data: {")) {
      part = answer_part(std::move(stream), 200);
    }
    if (!part) return true;
    end_run();
    assembler_.add(std::move(*part));
    ++pieces_;
    return true;
  } catch (const Error& failure) {
    throw Error(fmt::format("{}:{}: {}", name_, std::ranges::count(before, '\n') + 1, failure.what()));
  }
}

bool Importer::read_fenced(std::string_view text) {
  const Fenced fenced = split_at_fences(text);
  // A completion may quote whatever it likes.
  if (fenced.blocks.empty() || is_model_text(fenced.outside)) return false;
  const std::size_t before = pieces_;
  for (const std::string_view block : fenced.blocks) read_text(block);
  return pieces_ > before;
}

bool Importer::read_prose(std::string_view text) {
  static const LazyRE2 kColour = {R"(\x1b\[[\d;]*m)"};
  end_run();
  std::string plain(text);
  RE2::GlobalReplace(&plain, *kColour, "");
  text = plain;
  std::optional<Log> log = read_log(text);
  const bool is_servers_log = log && log->environment && !contains(text.substr(0, text.find('\n')), "｜");
  if (!is_servers_log && contains(text, dsml::kUser)) {
    assembler_.add_prompt(std::string(text));
  } else if (!is_servers_log && is_model_text(text)) {
    assembler_.add_raw(std::string(text.substr(text.starts_with(dsml::kThink) ? dsml::kThink.size() : 0)));
  } else if (!log) {
    return false;
  } else if (log->is_bare_error) {
    assembler_.add(std::move(log->exchange));
  } else {
    if (log->environment) assembler_.add_whole(*log->environment);
    assembler_.add_whole(
        trace::Note{trace::Note::Kind::server_log, protocol::typed("server_log").add("text", text).take()});
    assembler_.set_fallback(std::move(log->exchange));
  }
  ++pieces_;
  return true;
}

void Importer::take_line(Value value) {
  end_run();
  trace::Line line = trace::read_line(value);
  auto* const exchange = std::get_if<trace::Exchange>(&line);
  if (exchange != nullptr && !value["request"].is_set() && exchange->protocol()) exchange->lacks.request = true;
  if (exchange != nullptr || std::get<trace::Note>(line).kind != trace::Note::Kind::unknown) ++pieces_;
  assembler_.add_whole(std::move(line));
}

bool Importer::take_body(Value value) {
  const bool continues_stream = !events_.empty() && is_error(value);
  if (is_event(value) || continues_stream) {
    events_ += protocol::sse_event("", trace::on_one_line(value));
  } else if (is_message(value) && !is_answer(value)) {
    messages_.append(messages_.empty() ? "" : ",").append(trace::on_one_line(value));
  } else if (is_request(value) || is_answer(value) || is_error(value)) {
    end_run();
    std::string body(value.raw());
    assembler_.add(is_request(value) ? request_part(std::move(body))
                                     : answer_part(std::move(body), is_answer(value) ? 200 : status_of_error(value)));
  } else {
    return false;
  }
  return true;
}

void Importer::take_value(Value value) {
  if (value.is_array()) {
    end_run();
    for (const Value item : value.items()) take_value(item);
    end_run();
  } else if (value["log"]["entries"].is_array()) {
    read_har(value, [this](trace::Exchange exchange) { assembler_.add_alone(std::move(exchange)); });
    ++pieces_;
  } else if (!is_trace_line(value) && (agent_->take(value) || take_body(value))) {
    ++pieces_;
  } else if (is_trace_line(value) || value["type"].is_string() || pieces_ > 0) {
    take_line(value);
  }
}

void Importer::end_run() {
  if (!events_.empty()) assembler_.add(answer_part(std::exchange(events_, ""), 200));
  if (messages_.empty()) return;
  const std::string list = "[" + std::exchange(messages_, "") + "]";
  const json::Document messages(list);
  if (const Value only = messages.root().at(0);
      messages.root().size() == 1 && only["role"].is("assistant") && !only["content"].is_array()) {
    assembler_.add(answer_part(answer_with(only), 200));
  } else {
    assembler_.add_messages(list);
  }
}

}  // namespace tooltrace::import
