#include "cli/command.hpp"

int main(int argc, char** argv) { return tooltrace::cli::main(argc, argv); }
