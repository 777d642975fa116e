#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/path.h"
#include "brokers/git/client/call.h"
#include "brokers/git/common/stream.h"

// A standalone transfer agent, as docs/custom-transfers.md of git-lfs describes it.
namespace sbx::git::client {
namespace {

using Json = nlohmann::json;

// git-lfs moves the file into its store, so it must be on that file system.
std::string new_download_path() {
  const std::string folder =
      child_path(ask_git({"rev-parse", "--path-format=absolute", "--git-common-dir"}), "lfs/tmp");
  std::ignore = make_directories(folder);
  return child_path(folder, "sbx-" + random_hex(16));
}

Json transfer(const Json& order, Request request) {
  const bool is_download = order.value("event", "") == "download";
  request.service = is_download ? Service::download_lfs : Service::upload_lfs;
  request.object = order.value("oid", "");
  request.size = order.value("size", uint64_t{0});
  const std::string path = is_download ? new_download_path() : order.value("path", "");
  const Result<Fd> file = open_at(AT_FDCWD, path, is_download ? O_WRONLY | O_CREAT | O_EXCL : O_RDONLY, 0666);
  std::string reason =
      file ? "the git broker has declined" : "cannot open " + path + ": " + error_text(file.error().code);
  // git-lfs shows nothing of an agent's stderr.
  const auto keep_reason = [&](const Problem& problem) { reason = problem.remarks + "sbx: " + problem.reason; };
  const bool is_done =
      file &&
      call_broker({.request = request, .input = file->get(), .output = file->get(), .when_failed = keep_reason}) ==
          Outcome::done;

  Json reply{{"event", "complete"}, {"oid", request.object}};
  if (is_done && is_download) reply["path"] = path;
  if (!is_done && is_download) ::unlink(path.c_str());
  if (!is_done) reply["error"] = {{"code", 1}, {"message", valid_utf8(reason)}};
  return reply;
}

}  // namespace

int be_lfs_agent() {
  const Stream from_lfs{Fd(STDIN_FILENO)};
  const Stream to_lfs{Fd(STDOUT_FILENO)};
  Request request{.in_submodule = is_in_submodule()};
  while (const std::optional<std::string> line = from_lfs.read_line()) {
    const Json order = Json::parse(*line);
    const std::string event = order.value("event", "");
    if (event == "terminate") break;
    if (event == "init") request.subject = ask_git({"ls-remote", "--get-url", "--", order.value("remote", "")});
    to_lfs.write((event == "init" ? "{}" : transfer(order, request).dump()) + '\n');
  }
  return 0;
}

}  // namespace sbx::git::client
