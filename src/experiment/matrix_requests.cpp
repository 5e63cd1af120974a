#include "experiment/matrix_requests.hpp"

#include <algorithm>
#include <cmath>

#include "experiment/long_history.hpp"
#include "servers/profile.hpp"

namespace tooltrace::experiment {
namespace {

constexpr double kCloseEnough = 0.1;
constexpr std::size_t kLargestHistory = std::size_t{48} << 20U;

}  // namespace

MatrixRequests::MatrixRequests(Arm own, Arm other, std::optional<trace::Exchange> recorded, std::uint64_t seed)
    : own_(std::move(own)), other_(std::move(other)), recorded_(std::move(recorded)), seed_(seed) {}

bool MatrixRequests::required_stops_thinking() {
  const std::string server = own_.lab->identity().server;
  if (server == "deepseek" || servers::is_engine(server)) return server == "deepseek";
  ++preparations_;
  own_.lab->start(own_.manner.protocol, body({{Factor::tool_choice}}, 0), 0);
  return Trial::of(own_.lab->wait().exchange, own_.lab->environment()).has(diagnosis::Code::tool_choice_refused);
}

void MatrixRequests::set_context_bytes(std::size_t bytes) {
  context_bytes_ = std::min(bytes, kLargestHistory);
  long_history_ = long_history(context_bytes_);
}

void MatrixRequests::size_context(std::int64_t tokens) {
  set_context_bytes(static_cast<std::size_t>(tokens) * 3);
  for (std::size_t tries = 1; tries < kMostPreparations; ++tries) {
    ++preparations_;
    own_.lab->start(own_.manner.protocol,
                    vary(body({{Factor::context}}, 0), own_.manner.protocol, {.max_tokens = 1}, ""), 0);
    const Trial trial = Trial::of(own_.lab->wait().exchange, own_.lab->environment());
    if (trial.has(diagnosis::Code::context_limit)) return;
    if (!trial.input_tokens) continue;
    const double ratio = static_cast<double>(tokens) / static_cast<double>(*trial.input_tokens);
    if (std::abs(ratio - 1) <= kCloseEnough) return;
    // A server that cuts the prompt in silence would otherwise be sent ever more.
    set_context_bytes(static_cast<std::size_t>(static_cast<double>(context_bytes_) * std::min(ratio, 1.7)));
  }
}

Protocol MatrixRequests::protocol_of(const Cell& cell) const {
  return cell.has(Factor::agent) && recorded_ ? recorded_->protocol().value() : own_.manner.protocol;
}

std::string MatrixRequests::body(const Cell& cell, std::size_t trial) const {
  const Arm& arm = arm_of(cell);
  const Variation variation{.stream = cell.has(Factor::stream),
                            .thinking = !cell.thinking_off,
                            .tool_choice = cell.has(Factor::tool_choice) ? "required" : "auto",
                            .model = arm.manner.model,
                            .seed = static_cast<std::int64_t>(mix(seed_, trial) >> 33U)};
  if (cell.has(Factor::agent) && recorded_)
    return vary(recorded_->request, protocol_of(cell), variation, arm.manner.switch_of);
  std::vector<Message> history = cell.has(Factor::context) ? long_history_ : std::vector<Message>();
  const ReasoningField field = servers::field_read_by(arm.lab->identity()).value_or(ReasoningField::reasoning_content);
  for (Message& message : history)
    message.reasoning.field = field == ReasoningField::reasoning_details ? ReasoningField::reasoning : field;
  history.push_back(tasks()[0].prompt());
  return arm.manner.body(history, variation);
}

}  // namespace tooltrace::experiment
