// Whether a server can carry a tool loop: what is sent to find out, and what came of it.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "experiment/loop.hpp"
#include "experiment/pair.hpp"

namespace tooltrace::experiment {

/// Whether the server reads reasoning from one field.
struct FieldTest {
  ReasoningField field;
  /// Unset if nothing shows.
  std::optional<bool> is_read;
  std::string evidence;
};

/// The other server's history, sent here.
struct SwitchTest {
  Trial as_it_was;
  /// With the reasoning in this server's field.
  Trial converted;
};

struct Probed {
  std::string base_url;
  servers::Identity identity;
  trace::Note environment;
  std::string parser;
  Manner manner;
  /// The members that were sent to switch thinking on.
  std::string thinking_switch;
  /// The first is a single call that is not streamed, and its first answer is what the samples are made of.
  std::vector<LoopRun> loops;
  /// Those with `required`, and their control.
  std::vector<LoopRun> forced_loops;
  /// These need a first answer with a call and reasoning.
  std::optional<Pair> pair;
  std::optional<Trial> failing;
  std::optional<Trial> passing;
  std::vector<FieldTest> fields;
  std::optional<SwitchTest> switched;
  Trial without_tools;
  /// A request that every server must refuse.
  Trial unfit;
  /// The first, the unfit and the failing request, read back from the store.
  std::vector<trace::Exchange> stored;

  [[nodiscard]] const Trial& first() const { return loops.front().trials.front(); }
};

/// `earlier` is the server that was probed before this one, if any. `on_step` is told what starts.
Probed probe(Lab& lab, Manner manner, const Probed* earlier, const std::function<void(std::string_view)>& on_step);

/// `baseline` is the JSON of an earlier run, or absent. `folder` is where the pairs were frozen.
Checklist check_probes(std::span<const Probed> servers, json::Value baseline, const std::filesystem::path& folder);

}  // namespace tooltrace::experiment
