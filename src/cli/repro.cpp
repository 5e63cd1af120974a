#include <fmt/core.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/io.hpp"
#include "cli/output_flags.hpp"
#include "cli/subject.hpp"
#include "cli/target_flags.hpp"
#include "experiment/freezing.hpp"
#include "experiment/lab.hpp"
#include "experiment/run_folder.hpp"
#include "experiment/shrinking.hpp"
#include "protocol/request_writer.hpp"
#include "report/checklist.hpp"
#include "support/files.hpp"
#include "support/shell.hpp"

namespace tooltrace::cli {
namespace {

namespace fs = std::filesystem;
using experiment::Pair;
using experiment::Trial;

struct ReproFlags {
  std::vector<std::string> inputs;
  std::string folder;
  std::int64_t exchange = -1;
  std::vector<std::string> upstreams;
  std::string output;
  VariationFlags variation;
  TargetFlags target;
  FormatFlag format{{"table", "json", "markdown", "junit"}};
  bool allows_other_url = false;
  std::int64_t repeats = 1;
  std::int64_t budget = 60;
};

void require_repeats(const ReproFlags& flags) {
  if (flags.repeats < 1 || flags.budget < 1) throw Error("--repeat and --max-requests must be 1 or more");
}

std::vector<Pair> targets_of(const ReproFlags& flags, const experiment::Recording& recording, std::int64_t number) {
  const trace::Exchange& failed = recording.exchange(number);
  const std::string recorded_url = experiment::base_url_of(failed);
  const std::vector<std::string> urls = flags.upstreams.empty() ? std::vector{recorded_url} : flags.upstreams;
  std::vector<Pair> targets;
  for (std::size_t index = 0; index < urls.size(); ++index) {
    Pair& pair = targets.emplace_back(
        Pair{.server = flags.target.server(index), .key_variable = std::string(kUsualKeyVariable)});
    const bool is_recorded = experiment::same_base_url(urls[index], recorded_url);
    if (pair.server.empty() && is_recorded) pair.server = recording.environment(number).member("server");
    if (flags.upstreams.empty() && !recording.is_own() && !is_harmless_url(recorded_url)) continue;
    const gateway::Upstream upstream(urls[index], pair.server == "deepseek");
    if (pair.server.empty()) pair.server = upstream.known_as();
    if (pair.server.empty() && !is_recorded)
      pair.server = experiment::Lab(flags.target.resolve(urls, index)).identity().server;
    pair.base_url = upstream.shown();
    pair.url = is_recorded ? failed.url.substr(0, failed.url.find('?'))
                           : gateway::Upstream(pair.base_url).url_for(protocol::path_of(failed.protocol().value()));
    if (const std::string variable = flags.target.key_variable(urls, index); !variable.empty())
      pair.key_variable = variable;
  }
  return targets;
}

int freeze(const ReproFlags& flags) {
  if (flags.output.empty()) throw Error("name the folder to write with --output DIR");
  Subject subject(flags.inputs, flags.target.store());
  const experiment::Recording recording = subject.recording();
  const std::int64_t number = recording.choose(flags.exchange);
  experiment::Frozen frozen =
      experiment::freeze(recording, number, targets_of(flags, recording, number), flags.variation.resolve());
  for (std::size_t index = 0; index < frozen.pairs.size(); ++index) {
    Pair& pair = frozen.pairs[index];
    for (std::string* body : {&pair.failing, &pair.passing})
      *body = vary(*body, pair.protocol, experiment::Variation{.model = flags.target.model(index)}, pair.server);
  }
  claim_folder(flags.output);
  write_frozen(flags.output, frozen);
  write_private_file(fs::path(flags.output) / experiment::kTraceFile, experiment::trace_text(recording.lines()));
  write_output(fmt::format(
      "Frozen in {}: exchange {}, {}.\nIn the passing request, {}. It has not been sent yet:\n  {} repro check {}\n"
      "PRIVATE: the folder holds real prompts and reasoning. Do not post it.\n",
      visible(flags.output), number, describe(frozen.cause).code, visible(frozen.difference), program_name(),
      visible(shell_word(flags.output))));
  return 0;
}

/// The folder is a file like any other, so it may choose only where no key of the user's can leak.
std::vector<std::string> urls_to_check(const ReproFlags& flags, const std::vector<Pair>& pairs) {
  if (!flags.upstreams.empty() && flags.upstreams.size() != pairs.size())
    throw Error(fmt::format("the folder has {}, so give as many --upstream", counted(pairs.size(), "server")));
  std::vector<std::string> urls;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const std::string& frozen = pairs[index].base_url;
    if (flags.upstreams.empty()) {
      if (frozen.empty() || (flags.target.names_key() && !is_harmless_url(frozen)))
        throw Error(fmt::format("name the server with --upstream {}. A file never chooses where a key is sent",
                                frozen.empty() ? "URL" : frozen));
    } else if (!frozen.empty() && !flags.allows_other_url &&
               !experiment::same_base_url(frozen, flags.upstreams[index])) {
      throw Error(fmt::format(
          "the pair was frozen for {}, and another base URL is another test. Add --allow-changed-url if that is meant",
          frozen));
    }
    urls.push_back(flags.upstreams.empty() ? frozen : flags.upstreams[index]);
  }
  return urls;
}

int check(const ReproFlags& flags) {
  if (flags.folder.empty()) throw Error("name the folder that tooltrace repro freeze or tooltrace probe wrote");
  require_repeats(flags);
  const std::string format = flags.format.resolve();
  const experiment::Frozen frozen = experiment::read_frozen(flags.folder);
  for (const Pair& pair : frozen.pairs) {
    for (const std::string* body : {&pair.failing, &pair.passing}) refuse_placeholders(pair.protocol, *body);
  }
  const std::vector<std::string> urls = urls_to_check(flags, frozen.pairs);
  experiment::Checklist list{.rows = {{"1", std::string(describe(frozen.cause).code)}}};
  std::vector<trace::Line> lines;
  for (std::size_t index = 0; index < urls.size(); ++index) {
    const Pair& pair = frozen.pairs[index];
    experiment::Lab lab(flags.target.resolve(urls, index));
    Trial failing = lab.send(pair.protocol, pair.failing);
    for (std::int64_t tries = 1; tries < flags.repeats && !failing.has(frozen.cause); ++tries)
      failing = lab.send(pair.protocol, pair.failing);
    const Trial passing = lab.send(pair.protocol, pair.passing);
    list.columns.emplace_back(trim(lab.identity().server + " " + lab.base_url()));
    experiment::Check& outcome = list.rows[0].checks.emplace_back(judge_pair(frozen.cause, failing, passing));
    if (outcome.status == experiment::Status::passed && pair.status >= 400 && failing.exchange.was_accepted())
      outcome = experiment::Check::fail(fmt::format("it was frozen with a {}, and is no longer refused. It now {}",
                                                    pair.status.value_or(0), outcome.detail));
    lines.insert(lines.end(), {lab.environment(), failing.exchange, passing.exchange});
  }
  json::Object result = experiment::run_head("check");
  report::add_checklist(result, list);
  print_checklist(format, list, "repro", result.text());
  try {
    write_private_file(fs::path(flags.folder) / experiment::kCheckTraceFile, experiment::trace_text(lines));
    write_private_file(fs::path(flags.folder) / experiment::kCheckFile, result.text() + "\n");
  } catch (const Error& failure) {
    tell(fmt::format("warning: the result is not kept: {}", failure.what()));
  }
  return list.exit_status();
}

/// Only `base_url`, `protocol` and `failing` are set.
std::pair<Pair, diagnosis::Code> failure_to_shrink(const ReproFlags& flags) {
  if (flags.upstreams.size() > 1) throw Error("shrink takes one --upstream");
  const bool is_frozen =
      flags.inputs.size() == 1 && fs::exists(fs::path(flags.inputs[0]) / experiment::kFrozenManifest);
  Pair pair;
  diagnosis::Code cause{};
  if (is_frozen) {
    const experiment::Frozen frozen = experiment::read_frozen(flags.inputs[0]);
    const auto is_asked = [&](const Pair& each) {
      return !flags.upstreams.empty() && experiment::same_base_url(each.base_url, flags.upstreams[0]);
    };
    const auto asked = std::ranges::find_if(frozen.pairs, is_asked);
    pair = asked == frozen.pairs.end() ? frozen.pairs[0] : *asked;
    pair.base_url = urls_to_check(flags, {pair})[0];
    cause = frozen.cause;
  } else {
    const experiment::Recording recording = Subject(flags.inputs, flags.target.store()).recording();
    const std::int64_t number = recording.choose(flags.exchange);
    pair = {.base_url = TargetFlags::upstream_for(recording, number, flags.upstreams.empty() ? "" : flags.upstreams[0]),
            .protocol = recording.exchange(number).protocol().value(),
            .failing = recording.exchange(number).request};
    cause = experiment::reproducible_cause(recording, number);
  }
  return {std::move(pair), cause};
}

/// One request can show missing reasoning only by a refusal, or by a prompt that lacks what the request has.
diagnosis::Code visible_reasoning_fault(const Trial& trial) {
  for (const diagnosis::Code code : {diagnosis::Code::reasoning_missing, diagnosis::Code::prompt_lacks_reasoning}) {
    if (trial.has(code)) return code;
  }
  throw Error(
      "this server does not object to the missing reasoning, so one request shows nothing to shrink to. repro freeze "
      "and repro check show it by a pair");
}

int shrink(const ReproFlags& flags) {
  require_repeats(flags);
  const auto failure = failure_to_shrink(flags);
  const Pair& pair = failure.first;
  diagnosis::Code cause = failure.second;
  if (!flags.output.empty()) create_private_folders(fs::path(flags.output).parent_path());
  if (!flags.output.empty() && fs::exists(flags.output))
    throw Error(fmt::format("{} exists. Name another file, or remove it", flags.output));
  refuse_placeholders(pair.protocol, pair.failing);
  experiment::Lab lab(flags.target.resolve({pair.base_url}));
  std::int64_t sent = 0;
  std::string trouble;
  const experiment::StillFails still_fails = [&](const std::string& body) -> std::optional<bool> {
    for (std::int64_t tries = 0; tries < flags.repeats; ++tries) {
      if (sent == flags.budget) return std::nullopt;
      show_progress(fmt::format("request {} of at most {}: {} bytes", ++sent, flags.budget, body.size()));
      try {
        const Trial trial = lab.send(pair.protocol, body);
        if (sent == 1 && experiment::is_about_reasoning(cause)) cause = visible_reasoning_fault(trial);
        if (trial.has(cause)) return true;
      } catch (const Error& refusal) {
        if (sent == 1) throw;
        trouble = refusal.what();  // What has been gained so far is still written.
        return std::nullopt;
      }
    }
    return false;
  };
  const bool recurs = still_fails(pair.failing) == true;
  const experiment::Shrunk shrunk =
      recurs ? experiment::shrink(pair.protocol, pair.failing, still_fails) : experiment::Shrunk{};
  show_progress("");
  if (!recurs) {
    tell(fmt::format("{} did not recur in {}. If it is flaky, raise --repeat", describe(cause).code,
                     counted(static_cast<std::size_t>(sent), "request")));
    return 1;
  }
  if (flags.output.empty()) {
    write_output(shrunk.body + "\n");
  } else {
    write_private_file(flags.output, shrunk.body + "\n");
  }
  if (trouble.empty() && !shrunk.is_minimal) trouble = "A higher --max-requests may cut more";
  tell(trim(fmt::format("{} bytes became {} in {}, and {} still recurs. {}", pair.failing.size(), shrunk.body.size(),
                        counted(static_cast<std::size_t>(sent), "request"), describe(cause).code, trouble)));
  return 0;
}

}  // namespace

Command repro_command() {
  auto flags = std::make_shared<ReproFlags>();
  const Option input{"input", &flags->inputs, "ID|FILE...", "A recorded conversation (default: the latest), or files"};
  const Option exchange{"--exchange", &flags->exchange, "N", "Which request (default: the one that failed)", true};
  const Option upstream{"--upstream", &flags->upstreams, "URL", "A server (default: the recorded one; repeatable)",
                        true};
  const Option repeat{"--repeat", &flags->repeats, "N", "How often a flaky failure is tried for (default: 1)", true};
  const Option other_url{"--allow-changed-url", &flags->allows_other_url, "",
                         "Accept another base URL than the frozen one", true};
  return {
      .name = "repro",
      .summary = "Keep a failing and a passing request as a regression test",
      .example = "tooltrace repro freeze 12 --output case && tooltrace repro check case",
      .subcommands = {
          {.name = "freeze",
           .summary = "Write the failing request and the passing one, with curl scripts. The folder is private",
           .example = "tooltrace repro freeze 12 --output case --upstream https://api.deepseek.com --upstream "
                      "http://127.0.0.1:8000",
           .options = joined({input,
                              exchange,
                              {"--output", &flags->output, "DIR", "The folder to write", true},
                              upstream,
                              flags->target.model_option()},
                             flags->variation.options(), flags->target.options()),
           .run = [flags] { return freeze(*flags); }},
          {.name = "check",
           .summary = "Send both again. Exits 0 only if the first fails for the same cause and the second passes",
           .example = "tooltrace repro check case --format junit",
           .options =
               joined({{"folder", &flags->folder, "DIR", "What freeze or probe wrote"}, upstream, other_url, repeat},
                      flags->format.options(), flags->target.options()),
           .run = [flags] { return check(*flags); }},
          {.name = "shrink",
           .summary = "Cut messages, tools and text from a failing request while its finding recurs",
           .example = "tooltrace repro shrink 12 --output small.json",
           .options = joined(
               {input,
                exchange,
                upstream,
                other_url,
                repeat,
                {"--max-requests", &flags->budget, "N", "Send no more than this (default: 60)", true},
                {"--output", &flags->output, "FILE", "Where to write the request (default: standard output)", true}},
               flags->target.options()),
           .run = [flags] { return shrink(*flags); }}}};
}

}  // namespace tooltrace::cli
