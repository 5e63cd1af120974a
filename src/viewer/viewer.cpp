#include "viewer/viewer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>

#include "experiment/run_summary.hpp"
#include "gateway/own_routes.hpp"
#include "report/page.hpp"
#include "support/crypto.hpp"
#include "support/number.hpp"

namespace tooltrace::viewer {
namespace {

using gateway::kRoot;

namespace fs = std::filesystem;

constexpr std::size_t kMostRunsListed = 200;

net::Response respond(std::string body, std::string type = "application/json", int status = 200) {
  return {status,
          {{"content-type", std::move(type)},
           {"cache-control", "no-store"},
           {"x-content-type-options", "nosniff"},
           {"cross-origin-resource-policy", "same-origin"}},
          std::move(body)};
}

net::Response refuse(int status, std::string_view message) {
  return respond(json::Object().add("error", json::Object().add("message", message)).take(), "application/json",
                 status);
}

net::Response page() {
  static const net::Response kPage = [] {
    net::Response response = respond(report::page_html(), "text/html; charset=utf-8");
    response.headers.push_back({"content-security-policy", report::page_policy(true) + "; frame-ancestors 'none'"});
    return response;
  }();
  return kPage;
}

net::Response bundle(const report::BundleSource& source, const Query& query) {
  const std::string keep = query["keep"];
  std::vector<std::string> names;
  for (const std::string_view name : split(keep, ',')) names.emplace_back(name);
  std::erase(names, "");
  const report::Bundle made = report::make_bundle(source, redact::kinds_named(names));
  json::Array files;
  for (const auto& [name, text] : made.files) files.add(json::Object().add("name", name).add("text", text));
  return respond(
      json::Object().add("headline", made.headline).add_filled("mismatch", made.mismatch).add("files", files).take());
}

std::optional<net::Response> exact_part(const trace::Exchange& exchange, std::string_view name, bool is_own) {
  constexpr std::string_view kText = "text/plain; charset=utf-8";
  if (name == "curl") return respond(report::curl_command(exchange, is_own), std::string(kText));
  for (const auto& [part, bytes] : report::exact_parts(exchange)) {
    if (part == name) return respond(std::string(bytes), std::string(kText));
  }
  return std::nullopt;
}

/// One that cannot be read is listed with the cause.
json::Object run_row(const fs::path& folder) {
  json::Object row;
  row.add("name", folder.filename().string());
  try {
    const std::string text = experiment::read_run_summary(folder);
    const json::Document summary(text);
    for (const std::string_view key : {"type", "time", "result", "columns", "implicated"}) {
      if (summary[key].exists()) row.add(key, json::Raw{summary[key].raw()});
    }
  } catch (const Error& failure) {
    row.add("error", failure.what());
  }
  return row;
}

}  // namespace

std::vector<fs::path> Viewer::run_folders() const {
  if (experiment::is_run_folder(options_.runs)) return {options_.runs};
  std::vector<std::pair<fs::file_time_type, fs::path>> dated;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(options_.runs, absent)) {
    if (experiment::is_run_folder(entry.path())) dated.emplace_back(entry.last_write_time(), entry.path());
  }
  std::ranges::sort(dated, std::greater());
  std::vector<fs::path> folders;
  folders.reserve(dated.size());
  for (auto& [time, folder] : dated) folders.push_back(std::move(folder));
  return folders;
}

std::optional<net::Response> Viewer::run(Steps steps, const Query& query) const {
  const std::vector<fs::path> folders = run_folders();
  if (steps.empty()) {
    json::Array rows;
    for (const fs::path& folder : std::span(folders).first(std::min(folders.size(), kMostRunsListed)))
      rows.add(run_row(folder));
    return respond(rows.take());
  }
  const auto folder = std::ranges::find(folders, percent_decoded(steps[0]),
                                        [](const fs::path& each) { return each.filename().string(); });
  if (folder == folders.end()) return std::nullopt;
  if (steps.size() == 1) return respond(experiment::read_run_summary(*folder));
  if (steps[1] != "bundle") return std::nullopt;
  return bundle({std::bind_front(experiment::read_run_lines, *folder), experiment::read_run_summary(*folder)}, query);
}

std::optional<net::Response> Viewer::conversation(store::Reader& reader, Steps steps, const Query& query) {
  if (steps.empty()) return respond(conversations_.list(reader, query));
  const std::optional<store::EntryId> id = parse_number<store::EntryId>(steps[0]);
  if (!id || !reader.read_exchange(*id, 1)) return std::nullopt;
  if (steps.size() == 1)
    return respond(
        conversations_.inspect(reader, *id, options_.command_for).overview(fmt::format("Conversation {}", *id)));
  if (steps[1] == "bundle")
    return bundle({[&](const store::OnLine& on_line) { reader.read_conversation(*id, on_line); }}, query);

  const std::int64_t number =
      steps[1] == "turns" && steps.size() > 2 ? parse_number<std::int64_t>(steps[2]).value_or(0) : 0;
  if (steps.size() == 3) {
    std::optional<std::string> turn = conversations_.inspect(reader, *id, options_.command_for).turn(number);
    return turn ? std::optional(respond(std::move(*turn))) : std::nullopt;
  }
  const std::optional<trace::Exchange> exchange = reader.read_exchange(*id, number);
  // A file never chooses where a key is sent.
  return exchange ? exact_part(*exchange, steps[3], !reader.was_imported(*id)) : std::nullopt;
}

std::optional<net::Response> Viewer::route(Steps steps, const Query& query) {
  if (steps[0] == "about")
    return respond(json::Object().add("live", options_.is_live).add("start", options_.start).take());
  if (steps[0] == "runs") return run(steps.subspan(1), query);
  if (steps[0] != "conversations") return std::nullopt;
  if (!store_) store_.emplace(options_.store, store::Store::IfMissing::fail);
  store::Reader reader(*store_);
  return conversation(reader, steps.subspan(1), query);
}

net::Response Viewer::serve(const net::Request& request) {
  const std::string_view path = request.path();
  if (request.method != "GET" && request.method != "HEAD") return refuse(405, "the viewer only reads");
  if (path == kRoot) return page();
  if (const std::string api = fmt::format("{}api/", kRoot); path.starts_with(api)) {
    if (!is_same_secret(header(request.headers, "authorization"), "Bearer " + options_.token))
      return refuse(401, "open the link that tooltrace printed when it started, which has the token");
    try {
      return route(split(path.substr(api.size()), '/'), Query(request.target))
          .value_or(refuse(404, "there is no such conversation, turn or run"));
    } catch (const std::exception& failure) {
      store_.reset();
      return refuse(500, failure.what());
    }
  }
  if (path != "/" && path != kRoot.substr(0, kRoot.size() - 1)) return refuse(404, "the viewer is at /_tooltrace/");
  return {.status = 302, .headers = {{"location", std::string(kRoot)}}};
}

}  // namespace tooltrace::viewer
