#include "report/issue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>
#include <span>
#include <string_view>

#include "diagnosis/known_faults.hpp"
#include "json/write.hpp"
#include "report/completion.hpp"
#include "report/excerpt.hpp"
#include "report/inspection.hpp"
#include "report/table.hpp"
#include "report/verdict.hpp"
#include "servers/raw_completion.hpp"
#include "trace/reading.hpp"

namespace tooltrace::report {
namespace {

using diagnosis::Boundary;
using diagnosis::Finding;

constexpr std::size_t kBodyBytes = 7000;
constexpr std::size_t kRunBytes = 24'000;
constexpr std::size_t kMostOtherFindingsInIssue = 8;
constexpr std::size_t kValueBytes = 600;

struct Project {
  /// Part of the name of a server, or of a client.
  std::string_view sign;
  std::string_view repository;
};

constexpr auto kServers = std::to_array<Project>({{"vllm", "vllm-project/vllm"},
                                                  {"sglang", "sgl-project/sglang"},
                                                  {"llama.cpp", "ggml-org/llama.cpp"},
                                                  {"ollama", "ollama/ollama"},
                                                  {"deepseek", "deepseek-ai/DeepSeek-V3"},
                                                  {"dynamo", "ai-dynamo/dynamo"},
                                                  {"ds4", "antirez/ds4"}});
constexpr auto kClients = std::to_array<Project>({{"claude", "anthropics/claude-code"},
                                                  {"codex", "openai/codex"},
                                                  {"opencode", "anomalyco/opencode"},
                                                  {"qwen", "QwenLM/qwen-code"},
                                                  {"pi-coding", "earendil-works/pi"},
                                                  {"dsh", "deepseek-ai/deepseek-harness"},
                                                  {"deepseek-harness", "deepseek-ai/deepseek-harness"}});

std::string tracker_of(std::span<const Project> projects, std::string_view name, std::string_view otherwise) {
  const auto found =
      std::ranges::find_if(projects, [&](const Project& project) { return contains(lower(name), project.sign); });
  return found == projects.end() ? std::string(otherwise) : diagnosis::report_url(found->repository);
}

/// The decisive finding, or else a fault that was repaired, or else the first. Of a probe, the first error that its own
/// requests did not ask for.
const Finding* finding_to_report(const IssueFacts& facts) {
  const diagnosis::Findings& findings = facts.verdict.findings;
  if (facts.probe_result.empty() && facts.verdict.cause() != nullptr) return facts.verdict.cause();
  if (const auto repaired = std::ranges::find_if(findings, &Finding::repaired); repaired != findings.end())
    return &*repaired;
  const auto found = std::ranges::find_if(findings, [&](const Finding& finding) {
    const Boundary first = finding.boundaries.front();
    return facts.probe_result.empty() || (finding.is_error && first >= Boundary::runtime && first <= Boundary::parser);
  });
  return found == findings.end() ? nullptr : &*found;
}

class Issue {
 public:
  explicit Issue(const IssueFacts& facts)
      : facts_(facts),
        cause_(finding_to_report(facts)),
        turn_(cause_ != nullptr ? cause_->turn : facts.verdict.turn_marks.rbegin()->first) {
    bool is_past_its_server = false;
    for (const trace::Line& line : facts.lines) {
      const auto* const note = std::get_if<trace::Note>(&line);
      if (note == nullptr) exchanges_.push_back(&std::get<trace::Exchange>(line));
      if (note == nullptr || note->kind != trace::Note::Kind::environment || is_past_its_server) continue;
      const bool is_other = trace::names_other_server(environment_, *note);
      is_past_its_server = is_other && std::ssize(exchanges_) >= turn_ && &line != &facts.lines.back();
      if (!is_past_its_server) environment_ = trace::later_environment(environment_, *note);
    }
  }

  [[nodiscard]] std::string text() const {
    std::string run =
        facts_.run.substr(0, facts_.run.size() > kRunBytes ? facts_.run.find("\n<details>") : std::string::npos);
    if (run.size() > kRunBytes) run = "The result of the run is too long for an issue. It is in `report.html`.\n\n";
    const std::string head = verdict() + run + set_up() + missing();
    // Escapes can make a body longer than its share.
    std::size_t share = kBodyBytes;
    while (share > 100 && head.size() + bodies(share).size() + footer().size() > kLongestIssue) share /= 2;
    return head + (cause_ == nullptr && !facts_.probe_result.empty() ? "" : bodies(share)) + footer();
  }

 private:
  [[nodiscard]] const trace::Exchange& exchange(std::int64_t number) const {
    return *exchanges_.at(static_cast<std::size_t>(number - 1));
  }
  [[nodiscard]] std::string stated(std::string_view key) const { return environment_.member(key); }
  [[nodiscard]] std::string client() const {
    return stated("client").empty() ? std::string(header(exchange(turn_).request_headers, "user-agent"))
                                    : stated("client");
  }

  [[nodiscard]] std::string addressee() const {
    std::string server = tracker_of(kServers, stated("server"), "whoever runs or makes the server");
    std::string agent = tracker_of(kClients, client(), "whoever makes the client");
    if (facts_.verdict.health == diagnosis::Health::healthy && (cause_ == nullptr || !cause_->repaired))
      return "nobody, since no call was lost";
    switch (cause_->boundary().value_or(cause_->boundaries.front())) {
      case Boundary::request:
        return cause_->code == diagnosis::Code::tools_not_enabled ? "whoever runs the server"
                                                                  : agent + ", unless it comes from your own settings";
      case Boundary::model:
        return "whoever made the artifact, or DeepSeek if the hosted API does the same";
      case Boundary::runtime:
      case Boundary::parser:
        return server;
      default:
        return agent;
    }
  }

  [[nodiscard]] std::string finding() const {
    std::string evidence;
    for (const diagnosis::Evidence& line : cause_->evidence)
      evidence += fmt::format("{}: {}\n", line.label, abridge(line.text, kValueBytes));
    std::string text = fmt::format("**`{}`** at {}, exchange {}. {}\n\n", describe(cause_->code).code, cause_->place(),
                                   cause_->exchange, markdown_text(cause_->summary));
    if (!evidence.empty()) text += markdown_block(trim(evidence)) + "\n";
    return text + fmt::format("Next experiment: {}\n\n", markdown_text(cause_->next()));
  }

  [[nodiscard]] std::string others() const {
    std::set<diagnosis::Code> shown = {cause_->code};
    std::string text;
    for (const Finding& other : facts_.verdict.findings) {
      if (shown.size() > kMostOtherFindingsInIssue || !shown.insert(other.code).second) continue;
      text += fmt::format("- Also `{}` ({} at {}, exchange {}): {}\n", describe(other.code).code, other.severity(),
                          other.place(), other.exchange, markdown_text(abridge(other.summary, kValueBytes)));
    }
    for (const diagnosis::KnownFault* fault : facts_.known)
      text += fmt::format("- This matches {} ({}): {}.\n", diagnosis::report_url(fault->report), fault->state,
                          markdown_text(fault->title));
    return text.empty() ? text : text + "\n";
  }

  [[nodiscard]] std::string verdict() const {
    const diagnosis::Verdict& verdict = facts_.verdict;
    std::vector<std::string> marks;
    marks.reserve(diagnosis::kBoundaries.size());
    for (const Boundary boundary : diagnosis::kBoundaries)
      marks.push_back(
          fmt::format("{} {}", name_of(boundary), sign_of(verdict.marks.at(static_cast<std::size_t>(boundary)))));
    std::string text = fmt::format("## Tool calls: {}\n\n", issue_title(facts_));
    if (!facts_.mismatch.empty()) text += fmt::format("> **{}**\n\n", facts_.mismatch);
    if (!facts_.probe_result.empty()) {
      text += "Some requests of a probe fail on purpose, so read its checklist and not the verdict of its trace.\n\n";
      return cause_ == nullptr ? text : text + fmt::format("Report to: {}.\n\n", addressee()) + finding();
    }
    text += fmt::format("{}\n\n", fmt::join(marks, " → "));
    if (!header(exchange(turn_).response_headers, "x-tooltrace-simulation").empty())
      text += "The server was tooltrace's simulator.\n\n";
    if (!verdict.caveat.empty()) text += markdown_text(verdict.caveat) + "\n\n";
    text += verdict.health == diagnosis::Health::inconclusive
                ? fmt::format("Report to: nobody yet. The evidence fits {}, so do the next experiment first.\n\n",
                              cause_->place())
                : fmt::format("Report to: {}.\n\n", addressee());
    return cause_ == nullptr ? text : text + finding() + others();
  }

  [[nodiscard]] std::string set_up() const {
    const auto join = [this](std::initializer_list<std::string_view> keys) {
      std::vector<std::string> values;
      for (const std::string_view key : keys) values.push_back(stated(key));
      std::erase(values, "");
      return fmt::format("{}", fmt::join(values, ", "));
    };
    const json::Document request(exchange(turn_).request);
    Table table{{"", "value"}};
    table.rows = {{"Model", stated("model").empty() ? request["model"].string() : stated("model")},
                  {"Repository and revision", join({"model_repository", "model_revision"})},
                  {"Artifact", join({"artifact", "artifact_repository", "artifact_revision", "quantization_method"})},
                  {"Artifact's SHA-256", stated("artifact_sha256")},
                  {"Encoder or template", join({"encoder", "encoder_revision", "encoder_sha256", "template_sha256"})},
                  {"Tokenizer revision", stated("tokenizer_revision")},
                  {"Runtime", join({"server", "server_version"})},
                  {"Launch flags", stated("launch_flags")},
                  {"Client", client()},
                  {"URL", exchange(turn_).url}};
    for (Table::Row& row : table.rows) row[1] = row[1].empty() ? "not known" : abridge(row[1], kValueBytes);
    return "## Set-up\n\n" + table.markdown() + "\n";
  }

  [[nodiscard]] std::string missing() const {
    const std::string server = stated("server");
    const bool is_hosted = server == "deepseek" || server == "openrouter";
    const auto is_event = [](const trace::Line& line) {
      const auto* const note = std::get_if<trace::Note>(&line);
      return note != nullptr && note->kind == trace::Note::Kind::client_event;
    };
    std::string text;
    const auto add = [&text](bool is_missing, std::string_view what, std::string_view how) {
      if (is_missing) text += fmt::format("- {}. {}\n", what, how);
    };
    add(!exchange(turn_).raw && exchange(turn_).was_accepted(), "The raw completion",
        markdown_text(facts_.verdict.raw_advice.empty()
                          ? servers::raw_advice(server, exchange(turn_).protocol().value_or(Protocol::chat), false)
                          : abridge(facts_.verdict.raw_advice, kValueBytes)));
    add(facts_.run.empty() && std::ranges::none_of(facts_.lines, is_event), "What the agent did with its calls",
        "`tooltrace run` records that for the agents that it knows, and others can post to `/_tooltrace/events`.");
    add(!is_hosted && stated("artifact_sha256").empty(), "The identity of the model, the artifact and the tokenizer",
        "Run `tooltrace artifact PATH --json > artifact.json`, and give `bundle` that file with `--environment`.");
    add(!is_hosted && (stated("launch_flags").empty() || stated("server_version").empty()),
        "The runtime's version or launch flags",
        R"(Give `bundle` a file such as `{"server_version": "…", "launch_flags": "…"}` with `--environment`.)");
    add(client().empty() || client().starts_with("redacted-"), "The client's name and version",
        "State them as `client` in a file for `--environment`.");
    return text.empty() ? text : "## Missing\n\n" + text + "\n";
  }

  static std::string outcome(const trace::Exchange& exchange, std::int64_t number, std::size_t share) {
    if (!exchange.status)
      return exchange.error.empty()
                 ? ""
                 : folded(fmt::format("No answer to request {}", number), abridge(exchange.error, share), "text");
    if (!exchange.was_accepted())
      return folded(fmt::format("Error body of request {}: {}", number, *exchange.status),
                    excerpt(exchange.answer, share), "json");
    const Answer answer = trace::read_answer(exchange.protocol().value_or(Protocol::chat), exchange, exchange.answer);
    json::Object parsed = message_json(answer.message);
    parsed.add("finish_reason", answer.finish_reason).add_filled("error", answer.error.value_or(""));
    return (exchange.raw ? folded(fmt::format("Raw completion {}", number), abridge(*exchange.raw, share), "text")
                         : "") +
           folded(fmt::format("Parsed answer {}{}", number, exchange.streamed ? ", joined from its stream" : ""),
                  excerpt(parsed.text(), share), "json");
  }

  [[nodiscard]] std::string bodies(std::size_t share) const {
    const auto after = facts_.verdict.turn_marks.upper_bound(turn_);
    std::int64_t next = after == facts_.verdict.turn_marks.end() ? 0 : after->first;
    if (cause_ != nullptr && cause_->exchange != turn_) next = cause_->exchange;
    std::string text = "## Evidence\n";
    for (const std::int64_t number : {turn_, next}) {
      if (number == 0) continue;
      const trace::Exchange& shown = exchange(number);
      if (!shown.lacks.request)
        text += folded(fmt::format("{} {}", number == turn_ ? "Request" : "Next request", number),
                       excerpt(shown.request, share), "json");
      if (number == turn_ || number == (cause_ != nullptr ? cause_->exchange : 0))
        text += outcome(shown, number, share);
    }
    return text;
  }

  [[nodiscard]] std::string footer() const {
    const std::vector<std::string_view> kept = redact::names_of(facts_.kept);
    return fmt::format(
        "\nMade by `tooltrace bundle`. Each `redacted-…` stands for a private text, the same one wherever it is the "
        "same, and the "
        "numbers in arguments are stand-ins.{} `tooltrace diagnose trace.jsonl` repeats the diagnosis, and "
        "`report.html` shows it.\n",
        kept.empty() ? "" : fmt::format(" These are not redacted: {}.", fmt::join(kept, ", ")));
  }

  const IssueFacts& facts_;
  std::vector<const trace::Exchange*> exchanges_;
  const Finding* cause_;
  /// The exchange whose answer the issue is about.
  std::int64_t turn_;
  /// Of the server that gave it.
  trace::Note environment_{trace::Note::Kind::environment, "{}"};
};

}  // namespace

std::string issue_title(const IssueFacts& facts) {
  if (facts.probe_result.empty()) return facts.verdict.headline();
  if (facts.probe_result == "unknown") return "the probe could not show everything";
  return facts.probe_result == "pass" ? "the probe passed" : "the probe failed";
}

std::string issue_markdown(const IssueFacts& facts) { return Issue(facts).text(); }

}  // namespace tooltrace::report
