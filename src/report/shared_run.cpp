#include "report/shared_run.hpp"

#include <fmt/format.h>

#include <cmath>
#include <string_view>
#include <vector>

#include "json/splice.hpp"
#include "json/write.hpp"
#include "protocol/wire.hpp"
#include "report/checklist.hpp"
#include "report/excerpt.hpp"
#include "report/table.hpp"

namespace tooltrace::report {
namespace {

using json::Value;

std::string redacted(Value value, std::string_view key, Value parent, redact::Redactor& redactor) {
  if (value.is_array()) {
    json::Array list;
    for (const Value item : value.items()) list.add(json::Raw{redacted(item, key, value, redactor)});
    return list.take();
  }
  if (value.is_object()) {
    json::Object object;
    for (const json::Member member : value.members()) {
      const std::string name = member.key.string();
      // An example's summary names the user's tools and may quote their arguments. The trace has it all.
      if (name != "example")
        object.add(key == "by_boundary" ? redactor.own_sentence(name) : name,
                   json::Raw{redacted(member.value, name, value, redactor)});
    }
    return object.take();
  }
  if (!value.is_string()) return std::string(value.raw());
  if (key == "time" && parse_time(value.string())) return std::string(value.raw());
  if (key != "failing" && key != "passing") return json::quote(redactor.own_sentence(value.string()));
  return json::quote(
      redactor.request(protocol::protocol_named(parent["protocol"].string()).value_or(Protocol::chat), value.string()));
}

std::string checklist_of(Value result) {
  experiment::Checklist list;
  for (const Value column : result["columns"].items()) list.columns.push_back(column.string());
  for (const Value row : result["checklist"].items()) {
    std::vector<experiment::Check> checks(list.columns.size());
    for (std::size_t index = 0; index < checks.size(); ++index) {
      using experiment::Status;
      const Value check = row["checks"].at(index);
      checks[index].detail = check["detail"].string();
      for (const Status status : {Status::passed, Status::failed, Status::unknown}) {
        if (check["status"].is(name_of(status))) checks[index].status = status;
      }
    }
    list.rows.push_back({row["row"].string(), row["title"].string(), std::move(checks)});
  }
  return checklist_markdown(list);
}

std::string matrix_of(Value result) {
  Table table{{"cell", "lost", "95% interval", "by boundary"}};
  const auto percent = [](Value share) { return std::lround(100 * share.number().value_or(0)); };
  for (const Value cell : result["cells"].items()) {
    const Value lost = cell["lost"];
    std::vector<std::string> boundaries;
    for (const json::Member member : cell["by_boundary"].members())
      boundaries.push_back(fmt::format("{} {}", member.key.string(), member.value["count"].raw()));
    table.rows.push_back({cell["name"].string(), fmt::format("{}/{}", lost["count"].raw(), lost["total"].raw()),
                          fmt::format("{}–{}%", percent(lost["low"]), percent(lost["high"])),
                          fmt::format("{}", fmt::join(boundaries, ", "))});
  }
  std::string text = table.markdown() + "\n";
  for (const Value conclusion : result["conclusions"].items())
    text += fmt::format("- {}\n", markdown_text(conclusion.string()));
  return text;
}

std::string pairs_of(Value frozen) {
  constexpr std::size_t kRequestBytes = 4000;
  std::string text = fmt::format("The two requests differ only in the cause, {}. In the passing one, {}.\n",
                                 markdown_text(frozen["cause"].string()), markdown_text(frozen["difference"].string()));
  for (const Value target : frozen["targets"].items()) {
    const std::string server = target["server"].string() + " " + target["base_url"].string();
    for (const std::string_view sample : {"failing", "passing"})
      text += folded(fmt::format("The {} request for {}", sample, trim(server)),
                     excerpt(target[sample].string(), kRequestBytes), "json");
  }
  return text;
}

}  // namespace

std::string redact_run_summary(Value summary, redact::Redactor& redactor) {
  return redacted(summary, "", {}, redactor);
}

std::string run_markdown(Value summary) {
  std::string text;
  if (summary["checklist"].exists()) text += "## Probe\n\n" + checklist_of(summary) + "\n";
  if (summary["cells"].exists()) text += "## Matrix\n\n" + matrix_of(summary) + "\n";
  if (summary["frozen"].exists()) text += "## Frozen pair\n\n" + pairs_of(summary["frozen"]) + "\n";
  if (summary["checked"].exists()) text += "Both were sent again:\n\n" + checklist_of(summary["checked"]) + "\n";
  return text;
}

}  // namespace tooltrace::report
