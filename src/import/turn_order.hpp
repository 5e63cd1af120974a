// The order in which files that were saved turn by turn belong together.
#pragma once

#include <filesystem>
#include <vector>

namespace tooltrace::import {

/// The files of a folder that are not hidden. Of a folder that tooltrace wrote, only its trace. Throws `Error`.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);

/// A shell lists request2.json before response1.json. Files whose names do not say what they hold keep their order.
void sort_requests_and_answers(std::vector<std::filesystem::path>& files);

}  // namespace tooltrace::import
