// Which version of the prompt format a model's name stands for.
#pragma once

#include <string_view>

#include "dsml/dialect.hpp"

namespace tooltrace::dsml {

/// `name` may be a repository, a folder or a file. Null if it names no version.
const Dialect* dialect_of_model(std::string_view name);

}  // namespace tooltrace::dsml
