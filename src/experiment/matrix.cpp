#include "experiment/matrix.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <numeric>
#include <optional>
#include <thread>

#include "diagnosis/diagnoser.hpp"
#include "experiment/run_folder.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace tooltrace::experiment {
namespace {

using namespace std::chrono_literals;

/// A setting that is refused this often, and never accepted, is not tried again.
constexpr std::size_t kRefusalsBelieved = 3;
constexpr std::size_t kMostLimitsInARow = 10;
constexpr std::size_t kMostSilencesInARow = 20;

/// A run that was killed may have left part of a line.
void drop_cut_line(const std::filesystem::path& file) {
  const int last = std::ifstream(file, std::ios::binary).seekg(-1, std::ios::end).get();
  if (last != EOF && last != '\n') std::filesystem::resize_file(file, read_whole_file(file).rfind('\n') + 1);
}

}  // namespace

std::vector<Outcome> read_outcomes(const std::filesystem::path& folder) {
  if (!std::filesystem::exists(folder / kTrialsFile)) return {};
  const std::string text = read_whole_file(folder / kTrialsFile);
  std::map<std::pair<std::size_t, std::string>, Outcome> latest;
  json::Document document;
  for (const std::string_view line : split(text, '\n')) {
    if (!document.parse(line).is_object()) continue;
    const Outcome outcome = Outcome::from_json(document.root());
    latest[{outcome.trial, outcome.cell}] = outcome;
  }
  std::vector<Outcome> outcomes;
  outcomes.reserve(latest.size());
  for (auto& [key, outcome] : latest) outcomes.push_back(std::move(outcome));
  return outcomes;
}

Matrix::Matrix(const Design& design, const MatrixRequests& requests, std::filesystem::path folder, Options options)
    : design_(design),
      requests_(requests),
      folder_(std::move(folder)),
      options_(std::move(options)),
      outcomes_(read_outcomes(folder_)) {
  std::erase_if(outcomes_, [](const Outcome& outcome) { return !outcome.counts(); });
  for (const Outcome& outcome : outcomes_) {
    done_.emplace(outcome.cell, outcome.trial);
    working_.insert(outcome.cell);
  }
  for (const Cell& cell : design_.cells) total_ += due(cell);
}

std::size_t Matrix::size_of(const Cell& cell) const {
  return cell.has(Factor::concurrency) ? std::max(options_.repeats, options_.concurrency) : options_.repeats;
}

bool Matrix::is_due(const Cell& cell, std::size_t trial) const {
  const std::string name = cell.name();
  const auto refusals = refusals_.find(name);
  const bool is_given_up =
      refusals != refusals_.end() && refusals->second >= kRefusalsBelieved && !working_.contains(name);
  return !is_given_up && !done_.contains({name, trial});
}

std::size_t Matrix::due(const Cell& cell) const {
  std::size_t count = 0;
  for (std::size_t trial = 0; trial < size_of(cell); ++trial) count += is_due(cell, trial) ? 1 : 0;
  return count;
}

std::string Matrix::run() {
  for (const std::string_view name : {kTrialsFile, kTraceFile}) drop_cut_line(folder_ / name);
  std::vector<Cell> sequential = design_.cells;
  std::erase_if(sequential, [](const Cell& cell) { return cell.has(Factor::concurrency); });
  try {
    // Each round has every cell once, in an order of its own, so that drift falls on all alike.
    for (std::size_t trial = 0; trial < options_.repeats; ++trial) {
      std::ranges::sort(sequential, {}, [&](const Cell& cell) { return hash(cell.name(), mix(options_.seed, trial)); });
      for (const Cell& cell : sequential) run_trials(cell, {trial});
    }
    for (const Cell& cell : design_.cells) {
      std::vector<std::size_t> trials(cell.has(Factor::concurrency) ? size_of(cell) : 0);
      std::iota(trials.begin(), trials.end(), 0);
      run_trials(cell, std::move(trials));
    }
  } catch (Stopped& stopped) {
    return std::move(stopped.why);
  } catch (const Error& failure) {
    if (outcomes_.empty()) throw;
    return failure.what();
  }
  return "";
}

void Matrix::stop_if_told() const {
  if (options_.is_interrupted()) throw Stopped{"it was interrupted"};
}

void Matrix::run_trials(const Cell& cell, std::vector<std::size_t> trials) {
  std::erase_if(trials, [&](std::size_t trial) { return !is_due(cell, trial); });
  if (cell.has(Factor::agent) && options_.run_agent) {
    for (const std::size_t trial : trials) run_agent(cell, trial);
    return;
  }
  Lab& lab = *requests_.arm_of(cell).lab;
  const std::size_t width = cell.has(Factor::concurrency) ? options_.concurrency : 1;
  std::size_t next = 0;
  for (std::size_t under_way = 0;;) {
    stop_if_told();
    for (; under_way < width && next < trials.size() && sent_ < options_.most_requests && is_due(cell, trials[next]);
         ++next, ++under_way, ++sent_)
      lab.start(requests_.protocol_of(cell), requests_.body(cell, trials[next]), trials[next]);
    if (under_way == 0) break;
    std::optional<gateway::Settled> settled = lab.next(50ms);
    if (!settled) continue;
    --under_way;
    const std::optional<int> status = settled->exchange.status;
    if (status && status != 429) lab.require_service(settled->exchange, false);
    const trace::Note environment = lab.environment();
    Trial trial = Trial::of(std::move(settled->exchange), environment, true);
    trial.conversation = settled->conversation;
    keep(Outcome::of(cell, settled->tag, trial.verdict, trial), {environment, trial.exchange});
    silences_in_a_row_ = status ? 0 : silences_in_a_row_ + 1;
    if (silences_in_a_row_ >= std::max(kMostSilencesInARow, 2 * width))
      throw Stopped{"the server no longer answers: " + trial.exchange.error};
    if (status != 429) limits_in_a_row_ = 0;
    if (status == 429 && (under_way == 0 || limits_in_a_row_ == 0)) back_off(trial.exchange);
  }
  if (next < trials.size() && sent_ >= options_.most_requests) throw Stopped{"it reached --max-requests"};
}

void Matrix::run_agent(const Cell& cell, std::size_t trial) {
  stop_if_told();
  if (sent_ >= options_.most_requests) throw Stopped{"it reached --max-requests"};
  const std::vector<trace::Line> lines = options_.run_agent(cell, options_.most_requests - sent_);
  diagnosis::Diagnoser diagnoser({.expect_call = true});
  std::optional<Trial> first;
  for (const trace::Line& line : lines) {
    diagnoser.add(line);
    const auto* const exchange = std::get_if<trace::Exchange>(&line);
    if (exchange == nullptr || !exchange->protocol()) continue;
    ++sent_;
    if (!first || first->request.tools->empty())
      first = Trial::of(*exchange, requests_.arm_of(cell).lab->environment());
  }
  stop_if_told();
  // The agent may have been refused its next request, which says nothing of it.
  if (sent_ >= options_.most_requests) throw Stopped{"it reached --max-requests"};
  if (!first) throw Error("the agent sent no request for a model. Try its command with tooltrace run first");
  environment_.clear();
  keep(Outcome::of(cell, trial, diagnoser.finish(), *first), lines);
}

void Matrix::keep(Outcome outcome, const std::vector<trace::Line>& lines) {
  std::vector<trace::Line> news = lines;
  if (const auto* note = std::get_if<trace::Note>(lines.data());
      note != nullptr && std::exchange(environment_, note->json) == note->json)
    news.erase(news.begin());
  append_to_private_file(folder_ / kTraceFile, trace_text(news));
  append_to_private_file(folder_ / kTrialsFile, outcome.to_json() + "\n");
  done_.emplace(outcome.cell, outcome.trial);
  if (outcome.kind == Outcome::Kind::refused) ++refusals_[outcome.cell];
  if (outcome.counts()) working_.insert(outcome.cell);
  lost_ += outcome.kind == Outcome::Kind::lost ? 1 : 0;
  outcomes_.push_back(std::move(outcome));
  options_.on_progress(++made_, total_, lost_);
}

void Matrix::back_off(const trace::Exchange& exchange) {
  if (++limits_in_a_row_ > kMostLimitsInARow) throw Stopped{"the server's rate limit does not lift"};
  const auto asked = std::chrono::seconds(
      std::min(parse_number<int>(header(exchange.response_headers, "retry-after")).value_or(0), 60));
  const auto until =
      std::chrono::steady_clock::now() + std::max<std::chrono::milliseconds>(asked, 10ms * (1U << limits_in_a_row_));
  while (std::chrono::steady_clock::now() < until) {
    stop_if_told();
    std::this_thread::sleep_for(10ms);
  }
}

}  // namespace tooltrace::experiment
