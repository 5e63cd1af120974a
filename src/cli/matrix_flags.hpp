// What the command line asks of a matrix. The functions throw `Error` for flags that do not go together.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/output_flags.hpp"
#include "cli/target_flags.hpp"
#include "experiment/design.hpp"

namespace tooltrace::cli {

struct MatrixFlags {
  std::string url;
  std::string against;
  std::string agent;
  std::string from;
  std::int64_t exchange = -1;
  std::vector<std::string> factors;
  std::vector<std::string> cross;
  std::int64_t repeats = 50;
  std::int64_t context = 32'000;
  std::int64_t concurrency = 16;
  std::int64_t seed = 1;
  std::int64_t most_requests = -1;
  std::string protocol = "chat";
  std::string output;
  bool dry_run = false;
  TargetFlags target;
  FormatFlag format{{"table", "json", "csv", "markdown"}};
};

std::vector<Option> options_of(MatrixFlags& flags);
void check_ranges(const MatrixFlags& flags);
std::vector<experiment::Factor> factors_of(const MatrixFlags& flags);
std::optional<std::pair<experiment::Factor, experiment::Factor>> cross_of(const MatrixFlags& flags);
/// Of `--from`: the request whose answer had a call, or lost one.
std::optional<trace::Exchange> recorded_request(const MatrixFlags& flags);

}  // namespace tooltrace::cli
