// compile_profiles OUTPUT FILE...: writes the built-in profiles, tools and agents as C++. The name of a file's folder
// tells which it is.
#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "profile/language/agent_file.h"
#include "profile/language/layer.h"
#include "profile/language/read_tool.h"

namespace sbx {
namespace {

std::string literal(std::string_view bytes) {
  std::string text = "\"";
  for (const char letter : bytes) {
    const auto byte = static_cast<unsigned char>(letter);
    text += '\\';
    for (const unsigned shift : {6U, 3U, 0U}) text += std::to_string((byte >> shift) & 7U);
  }
  return text + "\"sv";
}

std::string name_of(const std::string& path) {
  return std::string(base_name(path).substr(0, base_name(path).rfind('.')));
}

// It stays text, which is parsed here only to stop the build if it is bad.
std::string agent_entry(const std::string& path) {
  const std::string text = read_document(path);
  read_agent_file(text, path);
  return "    BuiltInAgent{\"" + name_of(path) + "\"sv, " + literal(text) + "},\n";
}

std::string table_entry(const std::string& path) {
  const std::string name = name_of(path);
  Layer layer;
  read_layer(parse_toml(read_document(path), path), {.built_in = name}, layer);
  return "    BuiltInProfile{\"" + name + "\"sv, " + literal(wire::encode(layer)) + "},\n";
}

void compile(const std::string& output, const Strings& files) {
  std::string source =
      "#include \"profile/built_in_profiles.h\"\n\n#include <array>\n\nnamespace sbx {\n"
      "using namespace std::string_view_literals;\nconstexpr std::array profiles{\n";
  std::vector<Tool> tools;
  std::string agents;
  for (const std::string& path : files) {
    if (base_name(parent_path(path)) == "tools") {
      tools.push_back(read_tool(path));
    } else if (base_name(parent_path(path)) == "agents") {
      agents += agent_entry(path);
    } else {
      source += table_entry(path);
    }
  }
  source += "};\nstd::span<const BuiltInProfile> built_in_profiles() { return profiles; }\n";
  source += "constexpr std::array agents{\n" + agents + "};\n";
  source += "std::span<const BuiltInAgent> built_in_agents() { return agents; }\n";
  source += "std::string_view built_in_tools() { return " + literal(wire::encode(tools)) + "; }\n}\n";
  const Result<Fd> file = open_at(AT_FDCWD, output, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (!file || !write_all(file->get(), source)) throw Failure("cannot write " + output);
}

}  // namespace
}  // namespace sbx

int main(int count, char** words) try {
  if (count < 3) throw sbx::Failure("usage: compile_profiles OUTPUT FILE...");
  sbx::compile(words[1], {words + 2, words + count});
  return 0;
} catch (const std::exception& error) {
  sbx::say(error);
  return 1;
}
