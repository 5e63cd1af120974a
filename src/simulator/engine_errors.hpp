// What vLLM 0.36 and SGLang 0.5.23 refuse before they generate, and how each route words it. Their rules about tools
// and history are in servers/contract.cpp, since a diagnosis uses those too.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "servers/contract.hpp"
#include "simulator/order.hpp"

namespace tooltrace::simulator {

/// As pydantic words it.
servers::Objection validation_error(Persona persona, std::string_view member, std::string_view complaint);

/// About the form of the request.
std::optional<servers::Objection> engine_objection(const Order& order);

/// About the output limit, which the request names `member`.
std::optional<servers::Objection> objection_to_limit(Persona persona, std::string_view member, std::int64_t limit,
                                                     std::int64_t prompt_tokens);

/// The routes beside the three protocols word an error as Chat does.
std::string engine_error_body(Persona persona, Protocol protocol, const servers::Objection& objection);

}  // namespace tooltrace::simulator
