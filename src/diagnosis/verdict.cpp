#include "diagnosis/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "diagnosis/harness.hpp"

namespace tooltrace::diagnosis {
namespace {

Mark& mark_of(Marks& marks, Boundary boundary) { return marks.at(static_cast<std::size_t>(boundary)); }

void mark_what_passed(const Turn& turn, Marks& marks) {
  const bool returned_call =
      std::ranges::any_of(turn.tracks, [](const Track& track) { return track.fitness != Fitness::unfit; });
  const bool carried_back =
      turn.sequel && turn.sequel->accepted &&
      std::ranges::any_of(turn.tracks, [](const Track& track) { return track.result.has_value(); });
  const std::array passed = {turn.accepted,
                             turn.answer.is_complete(),
                             turn.wrote_sound_invoke || returned_call,
                             returned_call,
                             std::ranges::any_of(turn.tracks, was_run),
                             carried_back};
  for (std::size_t index = 0; index < marks.size(); ++index) {
    if (passed.at(index)) marks.at(index) = Mark::passed;
  }
}

void mark_error(const Finding& finding, Marks& marks) {
  for (const Boundary boundary : finding.is_error ? finding.boundaries : std::vector<Boundary>()) {
    Mark& mark = mark_of(marks, boundary);
    mark = std::max(mark, finding.boundary() ? Mark::failed : Mark::suspect);
  }
}

class Conclusion {
 public:
  Conclusion(const std::deque<Turn>& turns, trace::TurnIndex first_index) : turns_(turns), first_index_(first_index) {}

  Verdict run() && {
    gather();
    mark_turns();
    verdict_.decisive = choose();
    if (const Finding* cause = verdict_.cause()) {
      verdict_.health = cause->boundary() ? Health::broken : Health::inconclusive;
      mark_loss(*cause, holders_[verdict_.decisive.value_or(0)]);
    } else {
      for (const Turn& turn : turns_) mark_what_passed(turn, verdict_.marks);
    }
    return std::move(verdict_);
  }

 private:
  /// Goes backwards, since what came later says whether a failure passed and whether the loop went on.
  void gather() {
    // For each conversation, the most tools that a later sound turn had. A title or memory request has fewer than the
    // loop.
    std::unordered_map<trace::ConversationId, std::optional<std::size_t>> went_on_with;
    std::vector<bool> retry_succeeded(turns_.size());
    std::vector<std::pair<Finding, std::size_t>> found;
    for (std::size_t index = turns_.size(); index-- > 0;) {
      const Turn& turn = turns_[index];
      if (turn.retries && *turn.retries >= first_index_) {
        retry_succeeded[*turn.retries - first_index_] = turn.answer.is_complete() || retry_succeeded[index];
      }
      Findings findings = turn.findings;
      std::ranges::move(follow_calls(turn), std::back_inserter(findings));
      std::optional<std::size_t>& later_tools = went_on_with[turn.conversation];
      const bool sound = std::ranges::none_of(findings, &Finding::is_error);
      std::ranges::reverse(findings);
      for (Finding& finding : findings) {
        if (turn.may_be_transient && retry_succeeded[index] && finding.is_error &&
            finding.boundary() <= Boundary::runtime) {
          finding.is_error = false;
          finding.summary += " The same request then succeeded.";
        }
        finding.recovered = finding.is_error && later_tools >= turn.tools->all().size();
        found.emplace_back(std::move(finding), index);
      }
      if (sound && turn.answer.is_complete()) later_tools = std::max(later_tools.value_or(0), turn.tools->all().size());
      verdict_.calls += turn.tracks.size();
      if (verdict_.raw_advice.empty()) verdict_.raw_advice = turn.raw_advice;
    }
    std::ranges::reverse(found);
    std::ranges::stable_sort(found, {}, [](const auto& entry) { return entry.first.exchange; });
    for (auto& [finding, holder] : found) {
      verdict_.findings.push_back(std::move(finding));
      holders_.push_back(holder);
    }
    verdict_.exchanges = turns_.size();
    verdict_.conversations = went_on_with.size();
  }

  /// The first loss from which the loop did not recover, else the first. One that can be placed goes before one that
  /// cannot.
  [[nodiscard]] std::optional<std::size_t> choose() const {
    std::optional<std::size_t> best;
    const auto rank = [this](std::size_t index) {
      const Finding& finding = verdict_.findings[index];
      return std::tuple(finding.is_consequence, !finding.boundary(), finding.recovered);
    };
    for (std::size_t index = 0; index < verdict_.findings.size(); ++index) {
      if (verdict_.findings[index].is_error && (!best || rank(index) < rank(*best))) best = index;
    }
    return best;
  }

  void mark_loss(const Finding& cause, std::size_t holder) {
    const Turn& turn = turns_[holder];
    const bool lost_earlier_turn = cause.boundaries.back() == Boundary::history && cause.exchange == turn.exchange;
    if (!lost_earlier_turn) {
      mark_what_passed(turn, verdict_.marks);
    } else {
      for (std::size_t index = 0; index < holder; ++index) {
        if (turns_[index].conversation == turn.conversation) mark_what_passed(turns_[index], verdict_.marks);
      }
    }
    for (const Boundary boundary : kBoundaries) {
      if (boundary > cause.boundaries.front()) mark_of(verdict_.marks, boundary) = Mark::not_observed;
    }
    for (std::size_t index = 0; index < verdict_.findings.size(); ++index) {
      if (holders_[index] == holder) mark_error(verdict_.findings[index], verdict_.marks);
    }
  }

  void mark_turns() {
    for (const Turn& turn : turns_) mark_what_passed(turn, verdict_.turn_marks[turn.exchange]);
    for (std::size_t index = 0; index < verdict_.findings.size(); ++index) {
      Finding& finding = verdict_.findings[index];
      const Turn& holder = turns_[holders_[index]];
      const bool is_about_parent = finding.boundaries.back() == Boundary::history &&
                                   finding.exchange == holder.exchange && holder.parent >= first_index_;
      finding.turn = is_about_parent ? turns_[*holder.parent - first_index_].exchange : holder.exchange;
      mark_error(finding, verdict_.turn_marks[finding.turn]);
    }
  }

  const std::deque<Turn>& turns_;
  trace::TurnIndex first_index_;
  Verdict verdict_;
  /// For each finding, the turn that it belongs to.
  std::vector<std::size_t> holders_;
};

}  // namespace

std::string_view name_of(Health health) {
  constexpr std::array<std::string_view, 3> kNames = {"healthy", "broken", "inconclusive"};
  return kNames.at(static_cast<std::size_t>(health));
}

std::string_view name_of(Mark mark) {
  constexpr std::array<std::string_view, 4> kNames = {"not observed", "passed", "suspect", "failed"};
  return kNames.at(static_cast<std::size_t>(mark));
}

std::string_view sign_of(Mark mark) {
  constexpr std::array<std::string_view, 4> kSigns = {"-", "✓", "?", "✗"};
  return kSigns.at(static_cast<std::size_t>(mark));
}

std::string Verdict::headline() const {
  return decisive ? fmt::format("{} at {}", name_of(health), cause()->place()) : "healthy";
}

int Verdict::exit_status() const {
  constexpr std::array kStatuses = {0, 1, 3};
  return kStatuses.at(static_cast<std::size_t>(health));
}

Verdict conclude(const std::deque<Turn>& turns, trace::TurnIndex first_index) {
  return Conclusion(turns, first_index).run();
}

}  // namespace tooltrace::diagnosis
