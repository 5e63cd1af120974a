#include "cli/subject.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/io.hpp"
#include "experiment/freezing.hpp"
#include "gateway/upstream.hpp"
#include "import/assembler.hpp"
#include "net/url.hpp"
#include "support/error.hpp"
#include "support/shell.hpp"

namespace tooltrace::cli {

Subject::Subject(std::vector<std::string> inputs, const StoreFlag& store, std::string server)
    : inputs_(std::move(inputs)), store_(store), server_(std::move(server)) {}

void Subject::read(const std::function<void(trace::Line)>& on_line) {
  const auto note_url = [&](trace::Line line) {
    if (const auto* exchange = std::get_if<trace::Exchange>(&line))
      base_urls_.push_back(experiment::base_url_of(*exchange));
    on_line(std::move(line));
  };
  const bool is_id = names_conversation(inputs_);
  if (inputs_.empty() || is_id) {
    store::Store store = store_.open();
    store::Reader reader(store);
    conversation_ = choose_conversation(reader, is_id ? inputs_[0] : "");
    import::Assembler assembler(note_url, {server_});
    reader.read_conversation(*conversation_, [&](trace::Line line) { assembler.add_whole(std::move(line)); });
    is_own_ = !reader.was_imported(*conversation_);
    return;
  }
  read_inputs(inputs_, note_url, {server_});
}

experiment::Recording Subject::recording() {
  std::vector<trace::Line> lines;
  read([&](trace::Line line) { lines.push_back(std::move(line)); });
  try {
    return {std::move(lines), is_own_};
  } catch (const Error& failure) {
    throw Error(fmt::format("{}: {}", name(), failure.what()));
  }
}

std::string Subject::name() const {
  return conversation_ ? fmt::format("conversation {}", *conversation_) : fmt::format("{}", fmt::join(inputs_, ", "));
}

void Subject::add_commands(diagnosis::Verdict& verdict) const {
  std::vector<std::string> words;
  for (const std::string& input : inputs_) {
    // A pipe cannot be read again, and a terminal would not show such a name as it is.
    if (!conversation_ &&
        (visible(input) != input || !(std::filesystem::is_regular_file(input) || std::filesystem::is_directory(input))))
      return;
    words.push_back(shell_word(input.starts_with('-') ? "./" + input : input));
  }
  const std::string trace =
      conversation_ ? std::to_string(*conversation_) + store_.as_given() : fmt::format("{}", fmt::join(words, " "));
  for (diagnosis::Finding& finding : verdict.findings) {
    if (!finding.replay_flags ||
        std::ranges::any_of(finding.evidence, [](const auto& line) { return contains(line.text, "redacted-"); }))
      continue;
    finding.command = command_for(finding, trace, finding.exchange);
    const std::string& url = base_urls_.at(static_cast<std::size_t>(finding.exchange - 1));
    if (!is_own_) finding.command += " --upstream " + (is_harmless_url(url) ? shell_word(url) : "URL");
  }
}

std::string command_for(const diagnosis::Finding& finding, std::string_view words, std::int64_t exchange) {
  return std::string(trim(fmt::format("{} replay {} --exchange {} {}", program_name(), words, exchange,
                                      finding.replay_flags.value_or(""))));
}

void refuse_placeholders(Protocol protocol, const std::string& body) {
  if (experiment::has_placeholders(protocol, body))
    throw Error(
        "the request has redacted placeholders for its text, so sending it would test something else. Use the private "
        "original");
}

bool is_harmless_url(const std::string& url) {
  try {
    const gateway::Upstream upstream(url);
    return visible(url) == url &&
           (net::is_loopback(upstream.host()) || (url.starts_with("https://") && !upstream.known_as().empty()));
  } catch (const Error&) {
    return false;
  }
}

}  // namespace tooltrace::cli
