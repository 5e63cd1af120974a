#include "cli/matrix_flags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/subject.hpp"
#include "experiment/trial.hpp"
#include "protocol/request_reader.hpp"

namespace tooltrace::cli {
namespace {

using experiment::Factor;

constexpr std::int64_t kMostRepeats = 10'000;
constexpr std::int64_t kMostConcurrency = 4096;
constexpr std::int64_t kLongestContext = 2'000'000;

}  // namespace

std::vector<Option> options_of(MatrixFlags& flags) {
  return joined(
      {{"url", &flags.url, "URL", "The server's base URL"},
       {"--repeat,--repeats", &flags.repeats, "N", "Trials in each cell (default: 50)", true},
       {"--factors", &flags.factors, "LIST", "Of stream, tool_choice, context and concurrency (default: all), or none",
        true},
       {"--context", &flags.context, "TOKENS", "The long context (default: 32000)"},
       {"--concurrency", &flags.concurrency, "N", "Requests at once in that cell (default: 16)"},
       {"--against", &flags.against, "URL", "Another artifact, or the same with a runtime feature switched", true},
       {"--agent", &flags.agent, "CMD", "The full agent: one command, with a task that needs a call", true},
       {"--from", &flags.from, "ID|FILE", "A recorded request, in place of --agent", true},
       {"--exchange", &flags.exchange, "N", "Which request of --from", true},
       {"--cross", &flags.cross, "A,B", "Also try these two factors together", true},
       {"--seed", &flags.seed, "N", "Gives the trials their seeds (default: 1)"},
       {"--max-requests", &flags.most_requests, "N", "Send no more for a model than this", true},
       {"--dry-run", &flags.dry_run, "", "Only print the number of requests and tokens", true},
       flags.target.model_option(),
       {"--protocol", &flags.protocol, "NAME", "chat, messages or responses (default: chat)"},
       {"--output", &flags.output, "DIR", "Where to keep the run (default: under runs/ beside the store)", true}},
      flags.format.options(), flags.target.options());
}

std::vector<Factor> factors_of(const MatrixFlags& flags) {
  std::vector<Factor> factors;
  if (flags.factors.empty()) factors = {Factor::stream, Factor::tool_choice, Factor::context, Factor::concurrency};
  for (const auto* names : {&flags.factors, &flags.cross}) {
    for (const std::string& name : *names) {
      if (name != "none" || names == &flags.cross) factors.push_back(experiment::factor_named(name));
    }
  }
  const bool has_agent = !flags.agent.empty() || !flags.from.empty();
  if (flags.against.empty() && std::ranges::count(factors, Factor::against) > 0)
    throw Error("the factor against needs --against URL");
  if (!has_agent && std::ranges::count(factors, Factor::agent) > 0)
    throw Error("the factor agent needs --agent CMD or --from ID|FILE");
  if (!flags.against.empty()) factors.push_back(Factor::against);
  if (has_agent) factors.push_back(Factor::agent);
  // An agent that streams needs a control that does.
  if (!flags.agent.empty()) factors.push_back(Factor::stream);
  if (flags.concurrency == 1) std::erase(factors, Factor::concurrency);
  return factors;
}

std::optional<std::pair<Factor, Factor>> cross_of(const MatrixFlags& flags) {
  if (flags.cross.empty()) return std::nullopt;
  if (flags.cross.size() != 2 || flags.cross[0] == flags.cross[1])
    throw Error("--cross takes two factors, such as --cross stream,tool_choice");
  const std::pair<Factor, Factor> pair =
      std::minmax({experiment::factor_named(flags.cross[0]), experiment::factor_named(flags.cross[1])});
  if (pair.second == Factor::agent &&
      (pair.first == Factor::context || (!flags.agent.empty() && pair.first != Factor::against)))
    throw Error("an agent brings its own context, and a real one its own settings, so it cannot be crossed with that");
  return pair;
}

void check_ranges(const MatrixFlags& flags) {
  if (flags.url.empty()) throw Error("name the server, such as: tooltrace matrix http://127.0.0.1:8000");
  if (flags.repeats < 1 || flags.repeats > kMostRepeats) throw Error("--repeat must be from 1 to 10000");
  if (flags.concurrency < 1 || flags.concurrency > kMostConcurrency)
    throw Error("--concurrency must be from 1 to 4096");
  if (flags.context < 1000 || flags.context > kLongestContext)
    throw Error("--context must be from 1000 to 2000000 tokens");
  if (flags.most_requests == 0 || flags.most_requests < -1) throw Error("--max-requests must be 1 or more");
  if (!flags.agent.empty() && !flags.from.empty()) throw Error("give --agent or --from, not both");
}

std::optional<trace::Exchange> recorded_request(const MatrixFlags& flags) {
  if (flags.from.empty()) return std::nullopt;
  const experiment::Recording recording = Subject({flags.from}, flags.target.store()).recording();
  const diagnosis::Finding* const cause = recording.verdict().cause();
  const bool lost_a_call = cause != nullptr && cause->boundaries.back() < diagnosis::Boundary::harness;
  if (flags.exchange != -1 || lost_a_call) return recording.exchange(recording.choose(flags.exchange));
  for (const trace::Line& line : recording.lines()) {
    const auto* const exchange = std::get_if<trace::Exchange>(&line);
    if (exchange != nullptr && exchange->protocol() && !exchange->lacks.tools && !exchange->lacks.request &&
        protocol::read_request(exchange->protocol().value(), exchange->request).may_call())
      return *exchange;
  }
  throw Error(fmt::format("{}: no request in it declares tools", flags.from));
}

}  // namespace tooltrace::cli
