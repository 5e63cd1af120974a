#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <sstream>

#include "agents/event_reader.hpp"
#include "cli/gateway_flags.hpp"
#include "cli/io.hpp"
#include "cli/subject.hpp"
#include "cli/viewer_access.hpp"
#include "diagnosis/diagnoser.hpp"
#include "gateway/gateway.hpp"
#include "gateway/upstream.hpp"
#include "launch/child.hpp"
#include "launch/event_files.hpp"
#include "net/client.hpp"
#include "report/verdict.hpp"
#include "servers/fingerprint.hpp"
#include "support/crypto.hpp"
#include "support/files.hpp"
#include "support/shell.hpp"
#include "trace/json_lines.hpp"

namespace tooltrace::cli {
namespace {

constexpr std::string_view kUsualModel = "deepseek-v4-pro";
constexpr std::size_t kMostTroubleBytes = 2000;
constexpr int kInconclusive = 3;

struct RunFlags {
  GatewayFlags gateway{"127.0.0.1:0", "auto"};
  std::vector<std::string> command;
  std::string agent;
  std::string model;
  std::int64_t most_requests = 0;
  bool check = false;
  bool expect_call = false;
  bool json = false;
};

/// A self-hosted server answers only to the name that it was started with.
std::string served_model(const gateway::Options& options, const gateway::Upstream& upstream) {
  if (upstream.known_as() == "deepseek") return std::string(kUsualModel);
  Headers headers;
  if (!options.api_key.value_or("").empty())
    headers.push_back({"authorization", "Bearer " + options.api_key.value_or("")});
  const net::Incoming answer = net::fetch({.url = upstream.url_for("/v1/models"), .headers = headers},
                                          {.ca_file = options.ca_file,
                                           .bypass_proxy = net::is_loopback(upstream.host()),
                                           .idle_timeout = std::chrono::seconds(5)});
  const std::string listed = servers::choose_model(answer.body);
  return listed.empty() ? std::string(kUsualModel) : listed;
}

/// One source only, or a call would count twice.
std::vector<trace::Note> gather_events(const launch::EventFiles& output, const launch::EventFiles& others) {
  agents::EventReader reader;
  const auto read = [&reader](const std::filesystem::path& /*file*/, std::string text) {
    std::istringstream input(std::move(text));
    try {
      trace::read_json_lines(
          input, "the agent's events", [&](json::Value line) { reader.take(line); }, [](const std::string&) {});
    } catch (const Error& failure) {
      tell(fmt::format("warning: {}", failure.what()));
    }
  };
  output.read(read);
  if (!reader.has_calls()) others.read(read);
  std::vector<trace::Note> notes = reader.notes();
  if (notes.empty() || notes.back() != trace::Note::end()) notes.push_back(trace::Note::end());
  return notes;
}

void explain_silence(const launch::Plan& plan, int status, bool had_refusals) {
  std::string cause = fmt::format("Likely cause: {}.", plan.recipe->if_silent);
  if (status != 0)
    cause =
        fmt::format("It ended with status {}, so see its own message. Otherwise: {}.", status, plan.recipe->if_silent);
  if (had_refusals) cause = "The gateway refused what it sent; see above.";
  tell("NO TRAFFIC: the agent sent no request for a model through the gateway, so there is nothing to diagnose.");
  tell(cause);
}

struct Diagnosed {
  diagnosis::Verdict verdict;
  /// Such as "this run (conversation 12)".
  std::string subject;
};

Diagnosed diagnose(const RunFlags& flags, std::optional<store::EntryId> source) {
  if (!source) return {};
  diagnosis::Diagnoser diagnoser({.expect_call = flags.expect_call});
  store::Store store = flags.gateway.store().open();
  store::Reader reader(store);
  reader.read_source(*source, [&](const trace::Line& line) { diagnoser.add(line); });
  diagnosis::Verdict verdict = diagnoser.finish();
  const auto places = reader.places_in(*source);
  for (diagnosis::Finding& finding : verdict.findings) {
    if (finding.code == diagnosis::Code::credentials_refused && flags.gateway.key_variable().empty())
      finding.own_next =
          "run does not pass on the agent's key, and sent none. Name the variable that holds it with --api-key-env.";
    if (!finding.replay_flags) continue;
    const auto [conversation, number] = places.at(static_cast<std::size_t>(finding.exchange - 1));
    finding.command = command_for(finding, std::to_string(conversation) + flags.gateway.store().as_given(), number);
    if (!flags.gateway.key_variable().empty())
      finding.command += " --api-key-env " + shell_word(flags.gateway.key_variable());
  }
  if (verdict.exchanges == 0) return {};
  const std::int64_t shown =
      verdict.cause() != nullptr ? verdict.cause()->exchange : verdict.turn_marks.rbegin()->first;
  return {std::move(verdict),
          fmt::format("this run (conversation {})", places.at(static_cast<std::size_t>(shown - 1)).first)};
}

int run(RunFlags& flags) {
  if (flags.command.empty())
    throw Error("name the agent to run after --, such as: tooltrace run --upstream URL -- claude");
  flags.gateway.assume_usual_key_variable();
  gateway::Options options = flags.gateway.resolve();
  options.api_key = options.api_key.value_or("");
  if (flags.most_requests > 0) options.most_requests = flags.most_requests;
  const gateway::Upstream upstream(options.upstream, options.server_name == "deepseek");
  options.token = "tooltrace-" + random_token(32);
  // The screen is the agent's, so what cannot be left unsaid waits until it has ended.
  std::string troubles;
  options.trouble_log = [&troubles](std::string_view line) {
    if (!contains(troubles, line) && troubles.size() < kMostTroubleBytes)
      troubles += fmt::format("tooltrace: {}\n", line);
  };

  const ViewerAccess viewer = mount_viewer(options, flags.gateway.store());

  launch::Supervisor supervisor;
  const TemporaryFolder folder;
  gateway::Gateway gateway(options);
  launch::Command command{flags.command, launch::own_variables()};
  const std::string key_variable = flags.gateway.key_variable();
  if (!key_variable.empty()) command.variables[key_variable] = options.token;
  // Some agents look for the vendor's name in their base URL.
  const std::string url = gateway.url() + (contains(upstream.host(), ":") ? "" : "/" + upstream.host());
  const launch::Plan plan = launch::make_plan(
      std::move(command), flags.agent,
      {url, options.token, folder.path(), flags.model, [&] { return served_model(options, upstream); }});
  std::filesystem::create_directory(folder.path() / "output");
  const launch::EventFiles output(folder.path() / "output");
  const launch::EventFiles others(plan.event_folder);

  tell(viewer.invitation(gateway.url()));
  int status = 0;
  try {
    status = supervisor.run(plan.command, plan.output_is_events ? folder.path() / "output/copy" : "");
  } catch (const launch::StartFailure& failure) {
    tell(failure.what());
    return failure.status;
  }
  const auto [verdict, subject] = diagnose(flags, gateway.stop(gather_events(output, others)));
  write_error(troubles);
  if (verdict.exchanges == 0) {
    explain_silence(plan, status, contains(troubles, "refused"));
    return flags.check ? kInconclusive : status;
  }
  write_error(flags.json ? report::verdict_json(verdict) + "\n"
                         : "\n" + report::verdict_text(verdict, subject, report::Terminal::of(STDERR_FILENO)));
  return flags.check ? verdict.exit_status() : status;
}

}  // namespace

Command run_command() {
  auto flags = std::make_shared<RunFlags>();
  std::vector<Option> options = flags->gateway.options();
  options.insert(
      options.end(),
      {{"--model", &flags->model, "NAME",
        "The model to ask for (default: the agent's own setting, or else the server's)"},
       {"--agent", &flags->agent, "NAME",
        "The recipe, where the command does not say: claude, codex, opencode, qwen, pi or dsh", true},
       {"--expect-call", &flags->expect_call, "", "Count a run without any call as a failure"},
       {"--max-requests", &flags->most_requests, "N", "Refuse the agent's requests for a model after this many", true},
       {"--check", &flags->check, "", "Exit with the verdict's status, and not the agent's"},
       {"--json", &flags->json, "", "Print the verdict as JSON"}});
  return {.name = "run",
          .summary = "Run the agent named after -- through a gateway of its own, and print the verdict when it ends",
          .example =
              "tooltrace run --upstream http://127.0.0.1:8000 -- claude\n"
              "  tooltrace run --upstream https://api.deepseek.com --fix -- python my_agent.py",
          .options = std::move(options),
          .run = [flags] { return run(*flags); },
          .rest_of_line = &flags->command};
}

}  // namespace tooltrace::cli
