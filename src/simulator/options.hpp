#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "net/server.hpp"
#include "simulator/faults.hpp"
#include "simulator/model.hpp"
#include "simulator/persona.hpp"
#include "simulator/playback.hpp"

namespace tooltrace::simulator {

struct Options {
  Persona persona = Persona::deepseek;
  net::ServerOptions listening;
  Model model;
  FaultPlan plan;
  /// How long each answer takes. Without it, requests hardly overlap.
  std::chrono::milliseconds latency{0};
  /// If set, a request without it gets 401.
  std::string key;
  /// If set, it answers in place of the model.
  std::shared_ptr<Playback> playback;
};

}  // namespace tooltrace::simulator
