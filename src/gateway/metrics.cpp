#include "gateway/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <string_view>
#include <utility>

namespace tooltrace::gateway {
namespace {

constexpr std::array<std::string_view, 4> kRouteNames = {"chat", "messages", "responses", "other"};
constexpr std::array<std::string_view, 7> kOutcomeNames = {"2xx",       "3xx", "4xx",          "5xx",
                                                           "no_answer", "cut", "client_closed"};

std::size_t outcome_of(const trace::Exchange& exchange) {
  if (exchange.ended == trace::Ended::client_closed) return 6;
  if (!exchange.status) return 4;
  return exchange.ended == trace::Ended::complete
             ? static_cast<std::size_t>(std::clamp((*exchange.status / 100) - 2, 0, 3))
             : 5;
}

std::string head(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP tooltrace_{0} {2}\n# TYPE tooltrace_{0} {1}\n", name, type, help);
}

std::string single(std::string_view name, std::string_view type, std::string_view help, std::uint64_t value) {
  return head(name, type, help) + fmt::format("tooltrace_{} {}\n", name, value);
}

}  // namespace

void Metrics::add(std::string series, std::uint64_t count) {
  const std::scoped_lock lock(mutex_);
  series_[std::move(series)] += count;
}

void Metrics::count_exchange(const trace::Exchange& exchange, std::optional<Protocol> protocol,
                             std::optional<Micros> first_byte) {
  ++requests_.at(protocol ? static_cast<std::size_t>(*protocol) : kRoutes - 1).at(outcome_of(exchange));
  if (first_byte && protocol) {
    const double seconds = std::chrono::duration<double>(*first_byte).count();
    ++first_bytes_.at(
        static_cast<std::size_t>(std::ranges::lower_bound(kFirstByteSeconds, seconds) - kFirstByteSeconds.begin()));
    first_byte_micros_ += static_cast<std::uint64_t>(first_byte->count());
  }
  for (const trace::Repair& repair : exchange.repairs) {
    const bool is_miss = repair.kind == trace::Repair::Kind::reasoning_unknown;
    add(is_miss ? "reasoning_misses_total" : fmt::format(R"(repairs_total{{kind="{}"}})", repair.name()), repair.count);
  }
}

void Metrics::count_finding(const diagnosis::Finding& finding) {
  add(fmt::format(R"(findings_total{{boundary="{}",code="{}",severity="{}"}})",
                  finding.boundary() ? name_of(*finding.boundary()) : "inconclusive", describe(finding.code).code,
                  finding.is_error ? "error" : "warning"));
}

void Metrics::count_refusal(int status) { add(fmt::format(R"(refusals_total{{status="{}"}})", status)); }

std::string Metrics::text() const {
  std::string text = head("requests_total", "counter", "Relayed requests, by how they ended.");
  for (std::size_t route = 0; route < kRoutes; ++route) {
    for (std::size_t outcome = 0; outcome < kOutcomes; ++outcome) {
      text += fmt::format("tooltrace_requests_total{{protocol=\"{}\",outcome=\"{}\"}} {}\n", kRouteNames.at(route),
                          kOutcomeNames.at(outcome), requests_.at(route).at(outcome).load());
    }
  }

  text += head("first_byte_seconds", "histogram", "From a call to a model to the first byte of its answer's body.");
  std::uint64_t total = 0;
  for (std::size_t bucket = 0; bucket < first_bytes_.size(); ++bucket) {
    const std::string bound =
        bucket < kFirstByteSeconds.size() ? fmt::format("{}", kFirstByteSeconds.at(bucket)) : "+Inf";
    text +=
        fmt::format("tooltrace_first_byte_seconds_bucket{{le=\"{}\"}} {}\n", bound, total += first_bytes_.at(bucket));
  }
  text += fmt::format("tooltrace_first_byte_seconds_sum {}\ntooltrace_first_byte_seconds_count {}\n",
                      static_cast<double>(first_byte_micros_) / 1e6, total);

  text += single("open_requests", "gauge", "Requests that are being relayed.", open_exchanges);
  text += single("recorded_total", "counter", "Exchanges in the store.", recorded);
  text += single("recorded_late_total", "counter", "Those that had to wait for the store after their answer.",
                 recorded_late);
  text += single("unrecorded_total", "counter", "Exchanges that could not be stored.", unrecorded);
  text += single("store_up", "gauge", "0 from a failure to record until it has caught up.", is_store_behind ? 0 : 1);
  text += single("pruned_conversations_total", "counter", "Conversations that --keep has removed.", pruned);

  const std::scoped_lock lock(mutex_);
  const auto misses = series_.find("reasoning_misses_total");
  text += single("reasoning_misses_total", "counter", "Replayed turns whose reasoning --fix did not know.",
                 misses == series_.end() ? 0 : misses->second);
  for (const auto& [name, help] : {std::pair("findings_total", "Findings of the live diagnosis."),
                                   {"repairs_total", "Changes that the gateway made."},
                                   {"refusals_total", "Requests that the gateway itself turned away."}}) {
    text += head(name, "counter", help);
    for (auto entry = series_.lower_bound(name); entry != series_.end() && entry->first.starts_with(name); ++entry)
      text += fmt::format("tooltrace_{} {}\n", entry->first, entry->second);
  }
  return text;
}

}  // namespace tooltrace::gateway
