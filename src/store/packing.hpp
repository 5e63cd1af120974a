// How bytes and lists of numbers lie in a column. Damage is thrown as `Error`.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/line.hpp"

namespace tooltrace::store {

/// One byte that says how, then the bytes as they are or compressed with zstd.
std::string pack(std::string_view bytes);
void append_unpacked(std::string& out, std::string_view packed);
std::string unpack(std::string_view packed);

/// Each number as a variable-length difference from the one `stride` places before it.
std::string pack_numbers(std::span<const std::int64_t> numbers, std::size_t stride = 1);
std::vector<std::int64_t> unpack_numbers(std::string_view packed, std::size_t stride = 1);

std::string pack_arrivals(const std::vector<trace::Arrival>& arrivals);
std::vector<trace::Arrival> unpack_arrivals(std::string_view packed);

}  // namespace tooltrace::store
