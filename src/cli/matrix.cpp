#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/agent_trial.hpp"
#include "cli/io.hpp"
#include "cli/matrix_flags.hpp"
#include "cli/process.hpp"
#include "experiment/conditions.hpp"
#include "experiment/matrix.hpp"
#include "experiment/probe.hpp"
#include "experiment/run_folder.hpp"
#include "report/matrix.hpp"
#include "support/files.hpp"

namespace tooltrace::cli {
namespace {

namespace fs = std::filesystem;
using experiment::Cell;
using experiment::Factor;

constexpr std::size_t kOutputTokensATrial = 200;
constexpr int kInterrupted = 130;

class Session {
 public:
  explicit Session(const MatrixFlags& flags)
      : flags_(flags),
        factors_(factors_of(flags)),
        cross_(cross_of(flags)),
        recorded_(recorded_request(flags)),
        urls_{flags.url} {
    if (!flags.against.empty()) urls_.push_back(flags.against);
    for (std::size_t index = 0; index < urls_.size(); ++index) {
      experiment::Lab& lab = *labs_.emplace_back(std::make_unique<experiment::Lab>(flags.target.resolve(urls_, index)));
      const std::string model = flags.target.model(index);
      arms_.at(index) = {
          &lab, {protocol_from(flags.protocol), model.empty() ? lab.listed_model() : model, lab.identity().server}};
      if (recorded_) lab.adopt_headers(recorded_->request_headers);
    }
    requests_.emplace(arms_[0], arms_[1], recorded_, static_cast<std::uint64_t>(flags.seed));
  }

  int run(const std::string& format, const StopSignals& signals) {
    const std::string earlier = find_folder();
    const json::Document before(earlier);
    if (has(Factor::context))
      requests_->set_context_bytes(
          static_cast<std::size_t>(before["context_bytes"].integer().value_or(flags_.context * 3)));
    design_ = make_design(
        factors_, cross_,
        earlier.empty() ? labs_[0]->identity().server == "deepseek" : before["required_stops_thinking"].is_true());
    announce(earlier.empty(), before["finished"].is_true());
    if (flags_.dry_run) return 0;
    if (earlier.empty()) prepare();
    for (std::size_t index = 0; index < labs_.size(); ++index) {
      const std::string request = requests_->body(index == 0 ? Cell{} : Cell{{Factor::against}}, 0);
      servers_.add(json::Object()
                       .add("base_url", labs_[index]->base_url())
                       .add("environment", json::Raw{labs_[index]->environment().json})
                       .add("conditions", json::Raw{conditions_of(arms_.at(index), request,
                                                                  static_cast<std::uint64_t>(flags_.seed))}));
    }
    if (const json::Document now(servers_.text()); !earlier.empty() && !json::same(before["servers"], now.root()))
      throw Error(fmt::format("the server has changed since the run in {} began. Name another folder with --output",
                              folder_.string()));
    create_private_folders(folder_);
    experiment::Matrix matrix(design_, *requests_, folder_, options_for(signals));
    save(matrix, "it has only begun");
    std::string stopped = matrix.run();
    show_progress("");
    if (stopped.empty() && std::cmp_less(repeats(), flags_.repeats))
      stopped = "--max-requests allowed only " + counted(repeats(), "repeat");
    const experiment::Tally tally = experiment::tally(design_, matrix.outcomes());
    const std::string result = save(matrix, stopped);
    write_output(format == "json" ? result + "\n"
                                  : report::matrix_text(tally, format, report::Terminal::of(STDOUT_FILENO)));
    flush_output();
    warn_of_context(tally);
    tell(stopped.empty() ? fmt::format("the run is kept in {}", folder_.string())
                         : fmt::format("the run in {} is not finished: {}. The same command goes on with it",
                                       folder_.string(), stopped));
    if (signals.is_raised()) return kInterrupted;
    if (std::ranges::any_of(tally.cells, [](const auto& cell) { return cell.lost.count > 0; })) return 1;
    return tally.cells[0].lost.total == 0 ? 3 : 0;
  }

 private:
  [[nodiscard]] bool has(Factor factor) const { return std::ranges::count(factors_, factor) > 0; }

  /// All that makes two commands the same experiment. More repeats may be added to one.
  [[nodiscard]] std::string plan() const {
    std::string text = fmt::format("{} {} {} {} {} {}", flags_.protocol, flags_.seed, flags_.context,
                                   flags_.concurrency, flags_.agent, recorded_ ? recorded_->request : "");
    for (const Cell& cell : make_design(factors_, cross_, false).cells) text += " " + cell.name();
    for (std::size_t index = 0; index < labs_.size(); ++index)
      text += fmt::format(" {} {}", labs_[index]->url_of(Protocol::chat), arms_.at(index).manner.model);
    return fmt::format("{:016x}", hash(text));
  }

  /// Gives the result so far, if this is a run to go on with.
  std::string find_folder() {
    const auto result_in = [this](const fs::path& folder) {
      const std::string text =
          fs::exists(folder / experiment::kRunFile) ? read_whole_file(folder / experiment::kRunFile) : "";
      const json::Document result(text);
      return result["plan"].is(plan()) && (!flags_.output.empty() || !result["finished"].is_true()) ? text : "";
    };
    folder_ = flags_.output;
    if (flags_.output.empty() && fs::is_directory(flags_.target.store().runs_folder())) {
      for (const fs::directory_entry& entry : fs::directory_iterator(flags_.target.store().runs_folder())) {
        if (entry.path().filename().string().starts_with("matrix-") && !result_in(entry.path()).empty())
          folder_ = std::max(folder_, entry.path());
      }
    }
    std::string earlier = folder_.empty() ? "" : result_in(folder_);
    if (earlier.empty() && !flags_.dry_run) folder_ = claim_run_folder(flags_.output, "matrix", flags_.target.store());
    return earlier;
  }

  [[nodiscard]] std::size_t budget() const {
    if (flags_.most_requests < 0) return std::numeric_limits<std::size_t>::max();
    return static_cast<std::size_t>(flags_.most_requests) -
           std::min(static_cast<std::size_t>(flags_.most_requests), requests_->preparations());
  }

  /// Fewer in every cell tell more than none in the last.
  [[nodiscard]] std::size_t repeats() const {
    const auto asked = static_cast<std::size_t>(flags_.repeats);
    return flags_.most_requests < 0
               ? asked
               : std::clamp<std::size_t>((budget() + counted_before_) / design_.cells.size(), 1, asked);
  }

  [[nodiscard]] experiment::Matrix::Options options_for(const StopSignals& signals) const {
    experiment::Matrix::Options options{repeats(), static_cast<std::size_t>(flags_.concurrency), budget(),
                                        static_cast<std::uint64_t>(flags_.seed)};
    options.is_interrupted = [&signals] { return signals.is_raised(); };
    options.on_progress = [](std::size_t done, std::size_t total, std::size_t lost) {
      show_progress(fmt::format("{} {} of {} trials, {} lost", progress_bar(done, total), done, total, lost));
    };
    if (flags_.agent.empty()) return options;
    options.run_agent = [this](const Cell& cell, std::size_t most_requests) {
      const std::size_t index = cell.has(Factor::against) ? 1 : 0;
      return run_agent_once(flags_.agent, flags_.target.resolve(urls_, index), flags_.target.key_variable(urls_, index),
                            arms_.at(index).manner.model, most_requests);
    };
    return options;
  }

  void announce(bool is_new, bool was_finished) {
    if (!is_new)
      counted_before_ = static_cast<std::size_t>(
          std::ranges::count_if(experiment::read_outcomes(folder_), &experiment::Outcome::counts));
    const TemporaryFolder empty;
    const experiment::Matrix matrix(design_, *requests_, is_new && flags_.dry_run ? empty.path() : folder_,
                                    {repeats(), static_cast<std::size_t>(flags_.concurrency)});
    std::size_t trials = 0;
    std::size_t tokens = 0;
    for (const Cell& cell : design_.cells) {
      trials += matrix.due(cell);
      tokens += matrix.due(cell) * (experiment::tokens_in(requests_->body(cell, 0).size()) + kOutputTokensATrial);
    }
    if (!is_new && trials == 0 && !flags_.dry_run && was_finished)
      throw Error(
          fmt::format("{} holds this run, finished, so nothing would be sent. Name another folder to measure again, or "
                      "raise --repeat",
                      folder_.string()));
    tell(fmt::format(
        "{}{} × {}: {}, and up to {} to prepare, of about {} tokens in all{}", is_new ? "" : "going on with ",
        counted(design_.cells.size(), "cell"), counted(repeats(), "repeat"),
        counted(std::min(trials, budget()), "request"),
        is_new && may_prepare() ? experiment::MatrixRequests::kMostPreparations : 0, tokens,
        flags_.agent.empty() ? "" : ". The agent sends several for each of its trials, with prompts of its own"));
  }

  [[nodiscard]] bool may_prepare() const {
    return flags_.most_requests < 0 ||
           std::cmp_greater(flags_.most_requests, 2 * experiment::MatrixRequests::kMostPreparations);
  }

  void prepare() {
    if (!may_prepare()) return;
    if (has(Factor::tool_choice)) design_ = make_design(factors_, cross_, requests_->required_stops_thinking());
    if (has(Factor::context)) requests_->size_context(flags_.context);
  }

  void warn_of_context(const experiment::Tally& tally) const {
    const auto long_one = std::ranges::find(tally.cells, Cell{{Factor::context}}, &experiment::CellTally::cell);
    if (long_one == tally.cells.end() || long_one->lost.total == 0 ||
        std::abs(long_one->input_tokens - flags_.context) * 5 <= flags_.context)
      return;
    tell(long_one->input_tokens == 0
             ? "warning: the server reports no usage, so the long context's size is only an estimate"
             : fmt::format("warning: the long context has {} tokens by the server's count, not {}",
                           long_one->input_tokens, flags_.context));
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard): it is called for the file that it writes.
  std::string save(const experiment::Matrix& matrix, std::string_view stopped) const {
    json::Object result = experiment::run_head("matrix");
    report::add_matrix(result, experiment::tally(design_, matrix.outcomes()));
    result.add("finished", stopped.empty())
        .add_filled("stopped", stopped)
        .add("requests", matrix.requests_sent() + requests_->preparations());
    result.add("repeats", repeats())
        .add("concurrency", flags_.concurrency)
        .add("context_tokens", has(Factor::context) ? flags_.context : 0)
        .add("seed", flags_.seed);
    result.add("servers", servers_)
        .add("folder", folder_.string())
        .add("plan", plan())
        .add("context_bytes", requests_->context_bytes());
    result.add("required_stops_thinking", std::ranges::any_of(design_.cells, &Cell::thinking_off));
    experiment::write_run(folder_, result.text());
    return result.take();
  }

  const MatrixFlags& flags_;
  std::vector<Factor> factors_;
  std::optional<std::pair<Factor, Factor>> cross_;
  std::optional<trace::Exchange> recorded_;
  std::vector<std::string> urls_;
  std::vector<std::unique_ptr<experiment::Lab>> labs_;
  std::array<experiment::Arm, 2> arms_;
  std::optional<experiment::MatrixRequests> requests_;
  experiment::Design design_;
  fs::path folder_;
  std::size_t counted_before_ = 0;
  json::Array servers_;
};

int matrix(const MatrixFlags& flags) {
  check_ranges(flags);
  const std::string format = flags.format.resolve();
  prepare_to_serve();
  const StopSignals signals;
  return Session(flags).run(format, signals);
}

}  // namespace

Command matrix_command() {
  auto flags = std::make_shared<MatrixFlags>();
  return {.name = "matrix",
          .summary = "Vary one factor at a time, and name those under which calls are lost. Exits 1 if any is lost",
          .example = "tooltrace matrix http://127.0.0.1:8000 --against http://127.0.0.1:8001 --context 100000",
          .options = options_of(*flags),
          .run = [flags] { return matrix(*flags); }};
}

}  // namespace tooltrace::cli
