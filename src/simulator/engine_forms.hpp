// The members of each answer and event of vLLM 0.36 and SGLang 0.5.23, as forms (see form.hpp).
// tests/e2e/servers/simulator.test.mjs compares them with the real servers'.
#pragma once

#include <string>
#include <string_view>

#include "simulator/persona.hpp"

namespace tooltrace::simulator {

/// `json` with the members of this server's form of that name. It stays as it is if there is no such form.
std::string in_engine_form(Persona persona, std::string_view name, std::string_view json);

}  // namespace tooltrace::simulator
