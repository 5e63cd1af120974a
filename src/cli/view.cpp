#include <fmt/format.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "cli/io.hpp"
#include "cli/process.hpp"
#include "cli/viewer_access.hpp"
#include "experiment/run_summary.hpp"
#include "gateway/guard.hpp"
#include "gateway/journal.hpp"
#include "gateway/refusal.hpp"
#include "net/server.hpp"
#include "support/files.hpp"

namespace tooltrace::cli {
namespace {

struct ViewFlags {
  std::vector<std::string> inputs;
  StoreFlag store;
  net::ServerOptions server{.threads = 1};
  std::vector<std::string> allowed_hosts;
};

class Pages final : public net::Handler {
 public:
  Pages(gateway::Guard guard, viewer::Options options) : guard_(std::move(guard)), viewer_(std::move(options)) {}

  std::optional<net::Response> screen(const net::Request& head) override {
    const std::optional<std::string> objection = guard_.objection(head);
    return objection ? std::optional(refuse(head, 403, *objection)) : std::nullopt;
  }
  net::Response refuse(const net::Request& /*head*/, int status, std::string_view message) override {
    return gateway::error_response({}, status, message);
  }
  void handle(net::Request request, std::shared_ptr<net::Reply> reply) override { reply->send(viewer_.serve(request)); }

 private:
  gateway::Guard guard_;
  viewer::Viewer viewer_;
};

/// Files are viewed through a store of their own in `folder`.
viewer::Options open_files(const std::vector<std::string>& inputs, const std::filesystem::path& folder) {
  viewer::Options options{.store = folder / "view.db", .is_live = false};
  store::Store store(options.store, store::Store::IfMissing::create);
  gateway::Journal journal(store, nullptr);
  std::set<store::EntryId> conversations;
  const auto add = [&](trace::Line line) {
    if (const auto conversation = journal.import(std::move(line)).conversation) conversations.insert(*conversation);
  };
  journal.writer().begin();
  if (inputs.size() == 1 && experiment::is_run_folder(inputs[0])) {
    options.runs = std::filesystem::canonical(inputs[0]);
    options.start = "runs/" + options.runs.filename().string();
    experiment::read_run_lines(options.runs, add);
  } else {
    read_inputs(inputs, add);
    if (conversations.empty())
      throw Error(fmt::format("{}: there is no exchange with /chat/completions, /messages or /responses to show",
                              fmt::join(inputs, ", ")));
    if (conversations.size() == 1) options.start = fmt::format("c/{}", *conversations.begin());
  }
  journal.writer().commit();
  return options;
}

int view(const ViewFlags& flags) {
  const ViewerAccess access;
  const TemporaryFolder folder;
  viewer::Options options;
  if (flags.inputs.empty() || names_conversation(flags.inputs)) {
    store::Store store = flags.store.open();
    options = access.options_for(flags.store);
    if (!flags.inputs.empty()) {
      store::require_conversation(store.database(), parse_id(flags.inputs[0]).value());
      options.start = "c/" + flags.inputs[0];
    }
  } else {
    options = open_files(flags.inputs, folder.path());
    options.token = access.token();
  }

  prepare_to_serve();
  StopSignals signals;
  net::Server server(flags.server);
  const gateway::Guard guard{.hosts = flags.allowed_hosts, .accepts_any_address = !server.is_on_loopback()};
  server.start([&](net::Loop& /*loop*/) { return std::make_unique<Pages>(guard, options); });
  tell(access.invitation(server.url()));
  tell("press Ctrl-C to stop");
  signals.wait();
  return 0;
}

}  // namespace

Command view_command() {
  auto flags = std::make_shared<ViewFlags>();
  return {
      .name = "view",
      .summary = "Show in a browser where each call was lost",
      .example = "tooltrace view               # the store\n  tooltrace view session.har",
      .options = {{"input", &flags->inputs, "FILE...|RUN|ID",
                   "What diagnose reads, or the folder of a probe, a matrix or a frozen pair (default: the store)"},
                  flags->store.option(),
                  {"--listen", &flags->server.listen, "HOST:PORT",
                   "Where to listen (default: a free port of 127.0.0.1)", true},
                  {"--allow-host", &flags->allowed_hosts, "NAME", "Accept this name in the Host header (repeatable)"}},
      .run = [flags] { return view(*flags); }};
}

}  // namespace tooltrace::cli
