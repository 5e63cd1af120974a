// The routes that continue a prompt, with no encoder and no parser.
#pragma once

#include <string_view>

#include "json/value.hpp"
#include "net/http.hpp"
#include "simulator/model.hpp"
#include "simulator/persona.hpp"

namespace tooltrace::simulator {

/// `path` is `/v1/completions`, or llama.cpp's `/completion`.
net::Response complete_prompt(Persona persona, const Model& model, std::string_view path, json::Value body);

}  // namespace tooltrace::simulator
