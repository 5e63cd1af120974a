#include <fmt/core.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cli/io.hpp"
#include "cli/output_flags.hpp"
#include "cli/target_flags.hpp"
#include "experiment/parser_probe.hpp"
#include "experiment/probe.hpp"
#include "experiment/run_folder.hpp"
#include "report/checklist.hpp"
#include "report/trials.hpp"
#include "support/files.hpp"

namespace tooltrace::cli {
namespace {

namespace fs = std::filesystem;
using experiment::Lab;
using experiment::Probed;

struct ProbeFlags {
  std::vector<std::string> urls;
  TargetFlags target;
  FormatFlag format{{"table", "json", "markdown", "junit"}};
  std::string protocol = "chat";
  std::string baseline;
  std::string output;
  bool parser_only = false;
};

class Probing {
 public:
  explicit Probing(const ProbeFlags& flags) : flags_(flags), protocol_(protocol_from(flags.protocol)) {
    if (!flags.baseline.empty()) baseline_ = experiment::read_run(flags.baseline, "probe");
    std::vector<gateway::Options> options;
    options.reserve(flags.urls.size());
    for (std::size_t index = 0; index < flags.urls.size(); ++index)
      options.push_back(flags.target.resolve(flags.urls, index));
    // A wrong second URL is told before the first server is put to work.
    for (gateway::Options& each : options) {
      each.captures_raw = !flags.parser_only;
      const std::string asked = flags.target.model(labs_.size());
      const Lab& lab = *labs_.emplace_back(std::make_unique<Lab>(each));
      models_.push_back(asked.empty() ? lab.listed_model() : asked);
    }
    if (!flags.output.empty()) claim_folder(flags.output);
  }
  Probing(const Probing&) = delete;
  Probing& operator=(const Probing&) = delete;
  ~Probing() { show_progress(""); }

  int run(const std::string& format) {
    const experiment::Checklist list = flags_.parser_only ? probe_parsers() : probe_loops();
    json::Object result = experiment::run_head("probe");
    result.add("protocol", protocol::wire_of(protocol_).name)
        .add("parser_only", flags_.parser_only)
        .add("folder", folder_.string());
    report::add_checklist(result, list);
    experiment::write_run(folder_, result.add("servers", servers_).text(), lines_);
    show_progress("");
    print_checklist(format, list, "probe", result.text());
    tell(fmt::format("the run is kept in {}. It holds real reasoning, so it is private", folder_.string()));
    return list.exit_status();
  }

 private:
  experiment::Checklist probe_loops() {
    std::vector<Probed> probed;
    experiment::Frozen frozen{diagnosis::Code::reasoning_missing, "A turn with a call goes back without its reasoning.",
                              "the reasoning goes back as it was returned"};
    for (std::size_t index = 0; index < labs_.size(); ++index) {
      Lab& lab = *labs_[index];
      const auto first_line = std::ssize(lines_);
      lab.watch([this](const trace::Exchange& exchange) { lines_.emplace_back(exchange); });
      Probed own = probe(lab, {protocol_, models_[index]}, probed.empty() ? nullptr : probed.data(),
                         [&lab](std::string_view step) { show_progress(fmt::format("{}: {}", lab.base_url(), step)); });
      lines_.insert(lines_.begin() + first_line, own.environment);
      labs_[index].reset();
      own.stored = read_back(own);
      if (own.pair) {
        const std::string variable = flags_.target.key_variable(flags_.urls, index);
        frozen.pairs.emplace_back(*own.pair).key_variable = variable.empty() ? kUsualKeyVariable : variable;
      }
      servers_.add(report::probed_json(own));
      probed.push_back(std::move(own));
    }
    folder_ = claim_run_folder(flags_.output, "probe", flags_.target.store());
    if (!frozen.pairs.empty()) write_frozen(folder_, frozen);
    const json::Document baseline(baseline_);
    return check_probes(probed, baseline.root(), folder_);
  }

  [[nodiscard]] std::vector<trace::Exchange> read_back(const Probed& probed) const {
    std::vector<trace::Exchange> exchanges;
    store::Store store = flags_.target.store().open();
    store::Reader reader(store);
    for (const experiment::Trial* trial :
         {&probed.first(), &probed.unfit, probed.failing ? &*probed.failing : nullptr}) {
      if (trial == nullptr || !trial->conversation) continue;
      reader.read_conversation(*trial->conversation, [&](const trace::Line& line) {
        if (const auto* exchange = std::get_if<trace::Exchange>(&line)) exchanges.push_back(*exchange);
      });
    }
    return exchanges;
  }

  experiment::Checklist probe_parsers() {
    experiment::Checklist list;
    for (std::size_t index = 0; index < labs_.size(); ++index) {
      Lab& lab = *labs_[index];
      std::vector<experiment::ParserCase> cases = probe_parser(lab, models_[index]);
      list.columns.push_back(lab.identity().server + " " + lab.base_url());
      list.rows.resize(cases.size());
      lines_.emplace_back(lab.environment());
      for (std::size_t row = 0; row < cases.size(); ++row) {
        list.rows[row].label = std::to_string(row + 1);
        list.rows[row].title = cases[row].title;
        list.rows[row].checks.push_back(cases[row].check);
        if (cases[row].exchange) lines_.emplace_back(std::move(*cases[row].exchange));
      }
      servers_.add(json::Object()
                       .add("base_url", lab.base_url())
                       .add("server", lab.identity().server)
                       .add("server_version", lab.identity().version)
                       .add("model", models_[index]));
    }
    folder_ = claim_run_folder(flags_.output, "probe", flags_.target.store());
    return list;
  }

  const ProbeFlags& flags_;
  Protocol protocol_;
  std::string baseline_;
  std::vector<std::unique_ptr<Lab>> labs_;
  std::vector<std::string> models_;
  std::vector<trace::Line> lines_;
  json::Array servers_;
  fs::path folder_;
};

int probe(const ProbeFlags& flags) {
  if (flags.urls.empty() || flags.urls.size() > 2)
    throw Error("name one server or two, such as: tooltrace probe http://127.0.0.1:8000");
  if (flags.parser_only && protocol_from(flags.protocol) != Protocol::chat)
    throw Error("--parser-only works with Chat Completions alone");
  if (flags.parser_only && !flags.baseline.empty())
    throw Error("--baseline is for the checklist, which --parser-only does not fill");
  const std::string format = flags.format.resolve();
  return Probing(flags).run(format);
}

}  // namespace

Command probe_command() {
  auto flags = std::make_shared<ProbeFlags>();
  return {.name = "probe",
          .summary =
              "Check that a server can carry a tool loop. Exits 0 if it can, 1 if a check fails, 3 if one is not shown",
          .example = "tooltrace probe https://api.deepseek.com http://127.0.0.1:8000 --output before",
          .options = joined({{"url", &flags->urls, "URL...", "One base URL, or two"},
                             flags->target.model_option(),
                             {"--protocol", &flags->protocol, "NAME", "chat, messages or responses (default: chat)"},
                             {"--parser-only", &flags->parser_only, "",
                              "Feed completions through the server's parser, and generate nothing", true},
                             {"--baseline", &flags->baseline, "RUN", "The folder or the JSON of an earlier run", true},
                             {"--output", &flags->output, "DIR",
                              "Where to keep the run (default: under runs/ beside the store)", true}},
                            flags->format.options(), flags->target.options()),
          .run = [flags] { return probe(*flags); }};
}

}  // namespace tooltrace::cli
